#include "dialects/condor/printf_format.h"

#include <algorithm>
#include <charconv>
#include <cstdio>

#include <fmt/core.h>

#include "dialects/condor/flags.h"
#include "dialects/condor/renderers.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

constexpr int widest = 10'000;

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

std::string_view take_any_of(std::string_view& rest, std::string_view set) {
  const std::string_view taken = rest.substr(0, rest.find_first_not_of(set));
  rest.remove_prefix(taken.size());
  return taken;
}

int take_size(std::string_view& rest) {
  const std::string_view digits = take_any_of(rest, "0123456789");
  const int size = digits.empty() ? 0 : text::to_number<int>(digits).value_or(widest + 1);
  if (size > widest) throw UsageError{fmt::format("a width or precision may be {} at most", widest)};
  return size;
}

/// `rest` starts after the backslash, and is not empty.
char take_escape(std::string_view& rest) {
  const bool is_hex = rest.front() == 'x';
  const std::string_view digits = is_hex ? rest.substr(1, 2) : rest.substr(0, 3);
  unsigned code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, is_hex ? 16 : 8);
  if (error == std::errc{}) {
    rest = {end, rest.end()};
    return static_cast<char>(code);
  }
  constexpr std::string_view letters = "abfnrtv", meanings = "\a\b\f\n\r\t\v";
  const char letter = rest.front();
  rest.remove_prefix(1);
  return is_one_of(letter, letters) ? meanings[letters.find(letter)] : letter;
}

template <typename Number>
std::string c_format(const std::string& format, std::size_t width, int precision, Number number) {
  const auto print = [&](char* buffer, std::size_t size) {
    return std::snprintf(buffer, size, format.c_str(), static_cast<int>(width), precision, number);
  };
  std::string text(static_cast<std::size_t>(std::max(print(nullptr, 0), 0)), ' ');
  print(text.data(), text.size() + 1);
  return text;
}

std::string bare(const classad::Value& value) {
  return value.is_string() ? *value.as_string() : classad::unparse(value, classad::Syntax::old);
}

std::string unevaluated(const Term& term, const classad::Ad& ad) {
  const classad::Expr* expr = classad::is_plain_name(term.text) ? ad.find(term.text) : &term.expr;
  return expr ? classad::unparse(*expr, classad::Syntax::old) : "undefined";
}

}  // namespace

std::string unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    plain += c == '\\' && !text.empty() ? take_escape(text) : c;
  }
  return plain;
}

PrintfFormat::PrintfFormat(std::string_view format) {
  std::string_view rest = format;
  while (!rest.empty()) {
    if (rest.front() != '%' || rest.starts_with("%%")) {
      (letter_ ? after_ : before_) += rest.front();
      rest.remove_prefix(rest.front() == '%' ? 2 : 1);
    } else if (letter_) {
      throw UsageError{fmt::format("the format '{}' has two conversions; give each a -format of its own",
                                   text::printable(format))};
    } else {
      rest = read_conversion(rest.substr(1));
    }
  }
}

std::string_view PrintfFormat::read_conversion(std::string_view rest) {
  flags_ = take_any_of(rest, "-+ #0'");
  width_ = static_cast<std::size_t>(take_size(rest));
  if (!take_any_of(rest, ".").empty()) precision_ = take_size(rest);
  take_any_of(rest, "hlLqjzt");
  if (rest.empty() || !is_one_of(rest.front(), "diouxXceEfFgGaAsvVrRTY")) {
    throw UsageError{fmt::format("a format has no conversion %{}; use %d, %f, %s or %v, or %% for the sign",
                                 text::printable(rest.substr(0, 1)))};
  }
  letter_ = rest.front();
  return rest.substr(1);
}

std::optional<std::string> PrintfFormat::apply(const Term& term, const classad::Context& context) const {
  if (!letter_) return before_;
  const auto converted = convert(term, context);
  return converted ? std::optional{before_ + *converted + after_} : std::nullopt;
}

std::optional<std::string> PrintfFormat::convert(const Term& term, const classad::Context& context) const {
  if (letter_ == 'r' || letter_ == 'R') return fit(unevaluated(term, *context.my));
  const classad::Value value = classad::evaluate(term.expr, context);
  if (letter_ == 'v') return fit(bare(value));
  if (letter_ == 'V') return fit(classad::unparse(value, classad::Syntax::old));
  if (letter_ == 's') {
    // Scripts read expressions such as Requirements this way.
    const classad::Expr* attribute = value.is_string() ? nullptr : context.my->find(term.text);
    if (attribute) return fit(classad::unparse(*attribute, classad::Syntax::old));
    return value.is_string() ? std::optional{fit(*value.as_string())} : std::nullopt;
  }

  if (is_one_of(letter_, "eEfFgGaA")) {
    const auto real = value.as_real();
    if (!real) return std::nullopt;
    return c_format(fmt::format("%{}*.*{}", flags_, letter_), width_, precision_, *real);
  }
  const auto integer = value.as_integer();
  if (!integer) return std::nullopt;
  if (letter_ == 'T') return fit(duration_cell(*integer));
  if (letter_ == 'Y') return fit(date_cell(*integer));
  if (letter_ == 'c') return fit({static_cast<char>(*integer)});
  return c_format(fmt::format("%{}*.*j{}", flags_, letter_), width_, precision_, std::intmax_t{*integer});
}

std::string PrintfFormat::fit(std::string text) const {
  if (precision_ >= 0) text.resize(std::min(text.size(), static_cast<std::size_t>(precision_)));
  if (text.size() < width_) text.insert(is_one_of('-', flags_) ? text.size() : 0, width_ - text.size(), ' ');
  return text;
}

}  // namespace roost::condor
