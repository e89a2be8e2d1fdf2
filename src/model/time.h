#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace roost {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

/// Messages hold times as milliseconds since the epoch, and ClassAds as seconds.
constexpr std::int64_t to_millis(Time time) { return time.time_since_epoch().count(); }
constexpr Time from_millis(std::int64_t millis) { return Time{Duration{millis}}; }
constexpr std::int64_t to_seconds(Time time) { return to_millis(time) / 1000; }

/// Of two times, either of which may be never.
constexpr std::optional<Time> sooner(std::optional<Time> a, std::optional<Time> b) {
  return !a || (b && *b < *a) ? b : a;
}

inline Time current_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

}  // namespace roost
