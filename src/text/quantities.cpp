#include "text/quantities.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "text/strings.h"

namespace roost::text {
namespace {

constexpr std::string_view size_suffixes = "BKMGTP";
constexpr double largest_amount = 9e18;

/// Removes the leading run of characters that `belongs` accepts, and the blanks after it.
std::string_view take(std::string_view& text, bool (*belongs)(char)) {
  const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, belongs) - text.begin());
  const std::string_view taken = text.substr(0, length);
  text = trim(text.substr(length));
  return taken;
}

std::optional<double> take_number(std::string_view& text) {
  return to_number<double>(take(text, [](char c) { return is_digit(c) || c == '.'; }));
}

std::optional<double> seconds_in(std::string_view unit) {
  struct Unit {
    std::string_view name;
    double seconds;
  };
  static constexpr Unit units[] = {{"seconds", 1},  {"secs", 1},   {"minutes", 60}, {"mins", 60},
                                   {"hours", 3600}, {"hrs", 3600}, {"days", 86400}, {"weeks", 604800}};
  for (const auto& [name, seconds] : units) {
    if (!unit.empty() && starts_with_ignoring_case(name, unit)) return seconds;
  }
  return std::nullopt;
}

/// H:MM:SS alone, after any days as Slurm writes them: two fields mean minutes to some schedulers' users and
/// hours to others.
std::optional<double> clock_seconds(std::string_view text) {
  const std::size_t dash = text.find('-');
  const auto days = dash == std::string_view::npos ? 0U : to_number<std::uint32_t>(text.substr(0, dash));
  const auto fields = split(text.substr(dash + 1), ":");
  if (!days || fields.size() != 3 || std::ranges::count(text, ':') != 2) return std::nullopt;
  double total = 0;
  for (const auto field : fields) {
    const auto number = to_number<std::uint32_t>(field);
    if (!number) return std::nullopt;
    total = total * 60 + *number;
  }
  return total + *days * 86400.0;
}

std::optional<double> suffixed_seconds(std::string_view text) {
  double total = 0;
  do {
    const auto number = take_number(text);
    if (number && text.empty() && total == 0) return number;
    const auto unit = seconds_in(take(text, is_letter));
    if (!number || !unit) return std::nullopt;
    total += *number * *unit;
  } while (!text.empty());
  return total;
}

}  // namespace

std::optional<std::int64_t> parse_size(std::string_view text, SizeUnit unit) {
  text = trim(text);
  auto amount = take_number(text);
  if (!amount) return std::nullopt;
  if (!text.empty()) {
    const std::size_t power = size_suffixes.find(upper(text.front()));
    const std::string rest = upper(text.substr(1));
    if (power == std::string_view::npos) return std::nullopt;
    if (!rest.empty() && (power == 0 || (rest != "B" && rest != "IB" && rest != "I"))) return std::nullopt;
    *amount *= std::pow(1024.0, power) / static_cast<double>(unit);
  }
  if (*amount > largest_amount) return std::nullopt;
  return static_cast<std::int64_t>(std::ceil(*amount));
}

std::string format_size(std::int64_t count, SizeUnit unit) {
  if (count == 0) return "0";
  double amount = static_cast<double>(count) * static_cast<double>(unit);
  std::size_t power = 0;
  for (; amount >= 1024 && power + 1 < size_suffixes.size(); ++power) amount /= 1024;
  const bool whole = amount >= 100 || std::round(amount * 10) == std::round(amount) * 10;
  return fmt::format("{:.{}f}{}", amount, whole ? 0 : 1, size_suffixes[power]);
}

std::string exact_size(std::int64_t count, SizeUnit unit) {
  const char* suffix = unit == SizeUnit::mib ? "MGT" : unit == SizeUnit::kib ? "KMGT" : "BKMGT";
  for (; count != 0 && count % 1024 == 0 && suffix[1] != '\0'; ++suffix) count /= 1024;
  return std::to_string(count) + *suffix;
}

std::optional<std::chrono::seconds> parse_duration(std::string_view text) {
  text = trim(text);
  const auto total = text.find(':') == std::string_view::npos ? suffixed_seconds(text) : clock_seconds(text);
  if (!total || *total > largest_amount) return std::nullopt;
  return std::chrono::seconds{static_cast<std::int64_t>(std::ceil(*total))};
}

std::string format_duration(std::chrono::seconds duration) {
  const std::int64_t s = std::max<std::int64_t>(duration.count(), 0);
  if (s < 60) return fmt::format("{}s", s);
  if (s < 3600) return fmt::format("{}m{:02}s", s / 60, s % 60);
  if (s < 86400) return fmt::format("{}h{:02}m", s / 3600, s / 60 % 60);
  return fmt::format("{}d{:02}h", s / 86400, s / 3600 % 24);
}

}  // namespace roost::text
