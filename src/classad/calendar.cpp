#include "classad/calendar.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/core.h>

#include "text/strings.h"

namespace roost::classad {
namespace {

constexpr std::int64_t minute = 60;
constexpr std::int64_t hour = 60 * minute;
constexpr std::int64_t day = 24 * hour;

std::optional<int> take_digits(std::string_view& text, std::size_t count) {
  const std::string_view digits = text.substr(0, count);
  if (digits.size() < count || !std::ranges::all_of(digits, text::is_digit)) return std::nullopt;
  text.remove_prefix(count);
  return text::to_number<int>(digits);
}

/// Takes `Z`, `+hh:mm` or `+hhmm` off the end.
std::optional<std::int64_t> take_zone(std::string_view& text) {
  if (text.ends_with('Z') || text.ends_with('z')) {
    text.remove_suffix(1);
    return 0;
  }
  const std::size_t sign = text.find_last_of("+-");
  if (sign == std::string_view::npos) return std::nullopt;
  std::string_view zone = text.substr(sign + 1);
  const auto hours = take_digits(zone, 2);
  if (zone.starts_with(':')) zone.remove_prefix(1);
  const auto minutes = take_digits(zone, 2);
  if (!hours || !minutes || !zone.empty()) return std::nullopt;

  const std::int64_t offset = (*hours * hour + *minutes * minute) * (text[sign] == '-' ? -1 : 1);
  text = text.substr(0, sign);
  return offset;
}

void skip_separators(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
}

}  // namespace

AbsoluteTime in_local_zone(std::int64_t seconds) {
  const std::time_t clock = seconds;
  std::tm fields{};
  return {seconds, ::localtime_r(&clock, &fields) ? fields.tm_gmtoff : 0};
}

std::optional<std::tm> wall_clock(AbsoluteTime time) {
  std::time_t clock = 0;
  std::tm fields{};
  if (__builtin_add_overflow(time.seconds, time.offset, &clock) || !::gmtime_r(&clock, &fields))
    return std::nullopt;
  return fields;
}

DurationParts::DurationParts(double total_seconds) : negative{total_seconds < 0} {
  const std::int64_t whole = *Value{std::abs(total_seconds)}.as_integer();
  days = whole / day;
  hours = whole % day / hour;
  minutes = whole % hour / minute;
  seconds = whole % minute;
  fraction = std::fmod(std::abs(total_seconds), 1.0);
}

std::string to_text(AbsoluteTime time) {
  const std::tm at = wall_clock(time).value_or(std::tm{});
  const DurationParts zone{static_cast<double>(time.offset)};
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{:02}:{:02}", at.tm_year + 1900L, at.tm_mon + 1,
                     at.tm_mday, at.tm_hour, at.tm_min, at.tm_sec, time.offset > 0 ? '+' : '-', zone.hours,
                     zone.minutes);
}

std::string to_text(RelativeTime time) {
  const DurationParts parts{time.seconds};
  std::string text = parts.negative ? "-" : "";
  if (parts.days) text += fmt::format("{}+", parts.days);
  if (parts.days || parts.hours) text += fmt::format("{:02}:", parts.hours);
  if (parts.days || parts.hours || parts.minutes) text += fmt::format("{:02}:", parts.minutes);
  text += fmt::format("{:02}", parts.seconds);
  if (parts.fraction >= 0.001) text += fmt::format(".{:03}", static_cast<int>(parts.fraction * 1000));
  return text;
}

std::optional<AbsoluteTime> parse_absolute_time(std::string_view text) {
  text = text::trim(text);
  const auto offset = take_zone(text);

  skip_separators(text);
  const auto year = take_digits(text, 4);
  if (!year) return std::nullopt;
  std::tm fields{.tm_mday = 1, .tm_mon = 1, .tm_year = *year - 1900, .tm_isdst = -1};
  for (int* field : {&fields.tm_mon, &fields.tm_mday, &fields.tm_hour, &fields.tm_min, &fields.tm_sec}) {
    skip_separators(text);
    if (text.empty()) break;
    const auto number = take_digits(text, 2);
    if (!number) return std::nullopt;
    *field = *number;
  }
  if (!text::trim(text).empty()) return std::nullopt;
  --fields.tm_mon;
  return offset ? AbsoluteTime{::timegm(&fields) - *offset, *offset} : in_local_zone(std::mktime(&fields));
}

std::optional<RelativeTime> parse_relative_time(std::string_view text) {
  struct Unit {
    std::string_view marks;
    std::int64_t seconds;
  };
  static constexpr Unit units[] = {{"sS", 1}, {"mM:", minute}, {"hH:", hour}, {"dD+", day}};

  text = text::trim(text);
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);

  // From the right, since what a colon means depends on what follows it.
  double total = 0;
  for (const Unit& unit : units) {
    text = text::trim(text);
    if (text.empty()) break;
    if (unit.marks.find(text.back()) != std::string_view::npos) {
      text = text::trim(text.substr(0, text.size() - 1));
    } else if (unit.seconds != 1 || !text::is_digit(text.back())) {
      continue;
    }
    const std::size_t start = text.find_last_not_of("0123456789.") + 1;
    const auto count = text::to_number<double>(text.substr(start));
    if (!count) return std::nullopt;
    total += *count * static_cast<double>(unit.seconds);
    text = text.substr(0, start);
  }
  if (!text::trim(text).empty()) return std::nullopt;
  return RelativeTime{negative ? -total : total};
}

}  // namespace roost::classad
