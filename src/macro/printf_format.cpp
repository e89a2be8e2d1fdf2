#include "macro/printf_format.h"

#include <algorithm>
#include <cstdio>

namespace roost::macro {
namespace {

constexpr std::size_t max_width_digits = 3;

/// Removes up to `most` leading characters that are among `these`.
void skip(std::string_view& text, std::string_view these, std::size_t most) {
  text.remove_prefix(std::min({text.find_first_not_of(these), text.size(), most}));
}

/// Removes and returns the text up to the next conversion.
std::string take_plain_text(std::string_view& format) {
  std::string plain;
  while (!format.empty() && (format[0] != '%' || format.starts_with("%%"))) {
    plain += format[0];
    format.remove_prefix(format[0] == '%' ? 2 : 1);
  }
  return plain;
}

}  // namespace

std::optional<PrintfFormat> PrintfFormat::parse(std::string_view format, std::string_view conversions) {
  constexpr std::string_view digits = "0123456789";
  PrintfFormat parsed;
  parsed.before_ = take_plain_text(format);
  if (format.empty()) return std::nullopt;

  std::string_view rest = format.substr(1);
  skip(rest, "-+ #0'", rest.size());
  skip(rest, digits, max_width_digits);
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    skip(rest, digits, max_width_digits);
  }
  parsed.specification_ = format.substr(0, format.size() - rest.size());
  skip(rest, "hlLjzq", 2);  // The value's own type decides its size.
  if (rest.empty() || conversions.find(rest[0]) == std::string_view::npos) return std::nullopt;
  parsed.conversion_ = rest[0];
  rest.remove_prefix(1);

  parsed.after_ = take_plain_text(rest);
  if (!rest.empty()) return std::nullopt;
  return parsed;
}

template <typename Value>
std::string PrintfFormat::print(std::string_view length_modifier, Value value) const {
  const std::string format = std::string{specification_}.append(length_modifier) + conversion_;
  std::string printed(static_cast<std::size_t>(std::max(std::snprintf(nullptr, 0, format.c_str(), value), 0)),
                      ' ');
  std::snprintf(printed.data(), printed.size() + 1, format.c_str(), value);
  return before_ + printed + after_;
}

std::string PrintfFormat::apply(std::int64_t number) const {
  return conversion_ == 'c' ? print("", static_cast<int>(number))
                            : print("ll", static_cast<long long>(number));
}

std::string PrintfFormat::apply(double number) const { return print("", number); }

std::string PrintfFormat::apply(const std::string& text) const { return print("", text.c_str()); }

}  // namespace roost::macro
