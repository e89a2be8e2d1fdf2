#pragma once

#include <cstdint>

#include "classad/ad.h"

namespace roost::ads {

/// The slots that a job needs all at once. Its requests are for each of them.
struct Gang {
  std::uint32_t size = 1;
  /// As for `roost run --nodes`: each slot is on another node, and only the first runs the program.
  bool is_spread = false;
  auto operator<=>(const Gang&) const = default;
};

inline constexpr std::uint32_t largest_gang = 4096;
inline constexpr const char* gang_size = "MinHosts";
inline constexpr const char* gang_is_spread = "OnDistinctNodes";

Gang gang_of(const classad::Ad& job);

}  // namespace roost::ads
