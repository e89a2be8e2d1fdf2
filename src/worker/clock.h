#pragma once

#include <chrono>
#include <optional>

namespace roost::worker {

using Clock = std::chrono::steady_clock;

/// Of two times, either of which may be never.
constexpr std::optional<Clock::time_point> sooner(std::optional<Clock::time_point> a,
                                                  std::optional<Clock::time_point> b) {
  return !a || (b && *b < *a) ? b : a;
}

}  // namespace roost::worker
