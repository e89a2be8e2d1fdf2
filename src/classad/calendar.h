#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include "classad/value.h"

namespace roost::classad {

/// The instant in this machine's time zone.
AbsoluteTime in_local_zone(std::int64_t seconds);

/// What a calendar and a clock in its zone show. Nothing if the year is beyond counting.
std::optional<std::tm> wall_clock(AbsoluteTime time);

struct DurationParts {
  explicit DurationParts(double total_seconds);

  bool negative;
  std::int64_t days, hours, minutes, seconds;
  double fraction;
};

/// "2020-03-04T05:06:07+02:00"
std::string to_text(AbsoluteTime time);
/// "05", "01:05", "1+00:01:05.25"
std::string to_text(RelativeTime time);

/// Reads digits for year, month, day, hour, minute and second, with any separators and as many fields as
/// there are, then `Z` or an offset. Without either, the time is local.
std::optional<AbsoluteTime> parse_absolute_time(std::string_view text);
/// Reads "1+02:03:04.5" or "1d 2h 3m 4.5s", or any tail or part of them.
std::optional<RelativeTime> parse_relative_time(std::string_view text);

}  // namespace roost::classad
