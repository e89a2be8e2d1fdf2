#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "model/time.h"
#include "protocol/outlets.h"
#include "protocol/usage.pb.h"

// What the fleet makes of outlets and of clusters' words, and what allocations cost.
namespace roost::overflow {

/// A cluster may queue a job after its command has failed or been cut off, so it is looked for this long.
inline constexpr Duration watch_for_latecomers = std::chrono::minutes{3};
/// By this much, two reckonings of one time limit may differ.
inline constexpr Duration slack_of_limits = std::chrono::seconds{3};

/// Only what its owner may choose, with the defaults filled in.
protocol::Outlet chosen_part(const protocol::Outlet& outlet);

/// A cluster's words as one harmless line.
std::string as_remark(std::string_view words, std::size_t longest = 1000);

/// Whether its agent was seen to last until the limit.
bool was_time_up(const protocol::Allocation& allocation);

/// These two are for one that has started. It is paid for whole, whatever has run on it.
protocol::Cost cost_until(const protocol::Allocation& allocation, Time until);
protocol::Charge charge_until(const protocol::Allocation& allocation, Time until);

}  // namespace roost::overflow
