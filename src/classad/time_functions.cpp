// The clock, dates and durations.

#include <array>
#include <cmath>
#include <ctime>

#include <fmt/core.h>

#include "classad/calendar.h"
#include "classad/function.h"

namespace roost::classad {
namespace {

constexpr std::int64_t seconds_per_day = 86400;

AbsoluteTime now(const Call& call) { return in_local_zone(call.evaluator.context().now); }

Value epoch_seconds(const Call& call) { return call.evaluator.context().now; }
Value current_time(const Call& call) { return now(call); }
Value zone_offset(const Call& call) { return RelativeTime{static_cast<double>(now(call).offset)}; }

Value time_of_day(const Call& call) {
  const AbsoluteTime time = now(call);
  return RelativeTime{static_cast<double>((time.seconds + time.offset) % seconds_per_day)};
}

/// A number is seconds since 1970, in the local zone.
std::optional<AbsoluteTime> instant_from(const Value& value) {
  if (const auto* time = value.as_absolute_time()) return *time;
  const auto seconds = value.is_number() ? coerce_to_integer(value) : std::nullopt;
  return seconds ? std::optional{in_local_zone(*seconds)} : std::nullopt;
}

Value absolute_time(const Call& call) {
  if (call.size() == 0) return now(call);
  const auto* span = call[0].as_relative_time();
  auto time = call[0].is_string() ? parse_absolute_time(call.string(0))
                                  : instant_from(span ? span->seconds : call[0]);
  if (!time) return unusable(call[0]);
  if (call.size() == 2) {
    const auto offset =
        call[1].is_number() || call[1].as_relative_time() ? coerce_to_integer(call[1]) : std::nullopt;
    if (!offset) return Value::error();
    time->offset = *offset;
  }
  return wall_clock(*time) ? Value{*time} : Value::error();
}

Value relative_time(const Call& call) {
  if (call[0].is_string()) return or_error(parse_relative_time(call.string(0)));
  const auto seconds = call[0].is_bool() ? std::nullopt : coerce_to_real(call[0]);
  return seconds && std::isfinite(*seconds) ? Value{RelativeTime{*seconds}} : Value::error();
}

template <int std::tm::* field, std::int64_t origin = 0>
Value date_field(const Call& call) {
  const auto* time = call[0].as_absolute_time();
  const auto fields = time ? wall_clock(in_local_zone(time->seconds)) : std::nullopt;
  return fields ? Value{(*fields).*field + origin} : Value::error();
}

template <std::int64_t DurationParts::* part>
Value duration_field(const Call& call) {
  const auto* span = call[0].as_relative_time();
  if (!span) return Value::error();
  const DurationParts parts{span->seconds};
  return parts.negative ? -(parts.*part) : parts.*part;
}

template <int std::tm::* field, std::int64_t DurationParts::* part>
Value clock_field(const Call& call) {
  return call[0].as_absolute_time() ? date_field<field>(call) : duration_field<part>(call);
}

Value split_duration(RelativeTime span) {
  const DurationParts parts{span.seconds};
  // Only the first part that is not zero carries the sign.
  bool owes_sign = parts.negative;
  const auto with_sign = [&](auto part) {
    return part != 0 && std::exchange(owes_sign, false) ? -part : part;
  };
  Ad ad;
  ad.set("Type", "RelativeTime");
  ad.set("Days", with_sign(parts.days));
  ad.set("Hours", with_sign(parts.hours));
  ad.set("Minutes", with_sign(parts.minutes));
  ad.set("Seconds", with_sign(static_cast<double>(parts.seconds) + parts.fraction));
  return Value{std::move(ad)};
}

Value split_time(const Call& call) {
  call.budget().spend_steps(20);
  if (const auto* span = call[0].as_relative_time()) return split_duration(*span);
  const auto time = instant_from(call[0]);
  const auto fields = time ? wall_clock(*time) : std::nullopt;
  if (!fields) return Value::error();
  Ad ad;
  ad.set("Type", "AbsoluteTime");
  ad.set("Year", fields->tm_year + std::int64_t{1900});
  ad.set("Month", fields->tm_mon + 1);
  ad.set("Day", fields->tm_mday);
  ad.set("Hours", fields->tm_hour);
  ad.set("Minutes", fields->tm_min);
  ad.set("Seconds", fields->tm_sec);
  ad.set("Offset", time->offset);
  return Value{std::move(ad)};
}

/// Undoes splitTime().
std::optional<AbsoluteTime> instant_from_parts(const Ad& ad) {
  std::tm fields{};
  int offset = 0;
  for (const auto& [name, field] : {std::pair{"Year", &fields.tm_year},
                                    {"Month", &fields.tm_mon},
                                    {"Day", &fields.tm_mday},
                                    {"Hours", &fields.tm_hour},
                                    {"Minutes", &fields.tm_min},
                                    {"Seconds", &fields.tm_sec},
                                    {"Offset", &offset}}) {
    const Expr* part = ad.find(name);
    const auto number = part && part->literal() ? part->literal()->as_integer() : std::nullopt;
    if (!number || *number < -seconds_per_day || *number > seconds_per_day) return std::nullopt;
    *field = static_cast<int>(*number);
  }
  fields.tm_year -= 1900;
  --fields.tm_mon;
  return AbsoluteTime{::timegm(&fields) - offset, offset};
}

Value format_time(const Call& call) {
  const Value when = call.size() == 0 ? now(call) : call[0];
  const auto time = when.is_ad() ? instant_from_parts(*when.as_ad()) : instant_from(when);
  auto fields = time ? wall_clock(*time) : std::nullopt;
  if (!fields || (call.size() == 2 && !call[1].is_string())) return Value::error();
  if (const std::time_t clock = time->seconds; *time == in_local_zone(clock)) {
    ::localtime_r(&clock, &*fields);  // Only it knows the zone's name.
  } else {
    fields->tm_gmtoff = time->offset;
    fields->tm_zone = "";
  }

  std::array<char, 1024> text{};
  call.budget().spend_bytes(text.size());
  const std::string format{call.string(1, "%c")};
  return std::string{text.data(), std::strftime(text.data(), text.size(), format.c_str(), &*fields)};
}

Value interval(const Call& call) {
  const auto seconds = coerce_to_integer(call[0]);
  if (!seconds) return Value::error();
  const DurationParts parts{static_cast<double>(*seconds)};
  const char* sign = parts.negative ? "-" : "";
  if (parts.days)
    return fmt::format("{}{}+{:02}:{:02}:{:02}", sign, parts.days, parts.hours, parts.minutes, parts.seconds);
  if (parts.hours) return fmt::format("{}{}:{:02}:{:02}", sign, parts.hours, parts.minutes, parts.seconds);
  if (parts.minutes) return fmt::format("{}{}:{:02}", sign, parts.minutes, parts.seconds);
  return fmt::format("{}{}", sign, parts.seconds);
}

constexpr Function functions[] = {
    {"time", 0, 0, Takes::anything, epoch_seconds, Reads::clock},
    {"currentTime", 0, 0, Takes::anything, current_time, Reads::clock},
    {"timeZoneOffset", 0, 0, Takes::anything, zone_offset, Reads::clock},
    {"dayTime", 0, 0, Takes::anything, time_of_day, Reads::clock},
    {"absTime", 0, 2, Takes::anything, absolute_time, Reads::clock},
    {"relTime", 1, 1, Takes::defined, relative_time},
    {"getYear", 1, 1, Takes::anything, date_field<&std::tm::tm_year, 1900>},
    {"getMonth", 1, 1, Takes::anything, date_field<&std::tm::tm_mon, 1>},
    {"getDayOfYear", 1, 1, Takes::anything, date_field<&std::tm::tm_yday>},
    {"getDayOfMonth", 1, 1, Takes::anything, date_field<&std::tm::tm_mday>},
    {"getDayOfWeek", 1, 1, Takes::anything, date_field<&std::tm::tm_wday>},
    {"getDays", 1, 1, Takes::anything, duration_field<&DurationParts::days>},
    {"getHours", 1, 1, Takes::anything, clock_field<&std::tm::tm_hour, &DurationParts::hours>},
    {"getMinutes", 1, 1, Takes::anything, clock_field<&std::tm::tm_min, &DurationParts::minutes>},
    {"getSeconds", 1, 1, Takes::anything, clock_field<&std::tm::tm_sec, &DurationParts::seconds>},
    {"splitTime", 1, 1, Takes::defined, split_time},
    {"formatTime", 0, 2, Takes::anything, format_time, Reads::clock},
    {"interval", 1, 1, Takes::anything, interval},
};

}  // namespace

std::span<const Function> time_functions() { return functions; }

}  // namespace roost::classad
