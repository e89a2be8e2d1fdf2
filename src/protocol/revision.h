#pragma once

#include <cstdint>

namespace roost::protocol {

/// Of what nodes and the controller say to each other. It goes up by one with each release, which must
/// understand the one before.
inline constexpr std::uint32_t revision = 1;

constexpr bool can_work_together(std::uint32_t one, std::uint32_t other) {
  return (one > other ? one - other : other - one) <= 1;
}

}  // namespace roost::protocol
