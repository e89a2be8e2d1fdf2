#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.h"

// The calendar of this process's time zone.
namespace roost::client {

/// Weeks begin on Monday.
enum class Every { hour, day, week, month, year };

/// "hour", "day" and so on.
std::optional<Every> every_named(std::string_view name);

struct Period {
  Time from, until;
  /// "2026-03-01T09:00", "2026-03-01", "2026-W09", "2026-03" or "2026". An hour that the clocks repeat has
  /// its offset too.
  std::string label;
};

/// When the period began that lies so many before the one which holds that time.
Time start_of(Every every, Time within, int periods_back = 0);

/// The periods that lie between these multiples of a quarter of an hour, the first and the last cut to fit.
/// Nothing if there are more than `most`.
std::optional<std::vector<Period>> periods_between(Time from, Time until, Every every, std::size_t most);

/// Reads "2026", "2026-03", "2026-03-01", "2026-03-01T09:30" with or without seconds and an offset, "now",
/// "today", "yesterday", or how long ago: "36h", "7d", "2w".
std::optional<Time> parse_moment(std::string_view text, Time now);

}  // namespace roost::client
