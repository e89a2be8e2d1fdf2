#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "model/time.h"
#include "protocol/overflow.pb.h"

// What an outlet may ask for.
namespace roost::protocol {

inline constexpr Duration longest_allocation = std::chrono::days{366}, longest_idle = std::chrono::days{7};
inline constexpr std::int64_t most_allocated_cpus = 4096, most_allocated_gpus = 64;
/// Over all of one user's outlets.
inline constexpr std::uint32_t most_allocations = 1000;

/// What is wrong with an outlet that is to be added, if anything.
std::optional<std::string> objection_to(const Outlet& outlet);

}  // namespace roost::protocol
