#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/time.h"

namespace roost::scheduler {

class Scheduler;

/// An outlet that may be asked for allocations. Its prospect must be among the scheduler's nodes.
struct Supply {
  std::string owner, outlet;
  /// Allocations that have been asked for, and that the scheduler does not have yet.
  std::uint32_t coming = 0;
  /// How many it may have on the way, those included.
  std::uint32_t most = 0;
};

/// How many allocations the waiting jobs would fill, besides those that the scheduler has.
struct Demand {
  /// Both include those that are coming. Between the two nothing need change, so a forecast that wavers
  /// does not have allocations asked for and cancelled by turns.
  struct Allocations {
    /// For the jobs that will not start soon without them.
    std::uint32_t wanted = 0;
    /// For all that wait. Never fewer than `wanted`.
    std::uint32_t useful = 0;
  };
  /// For each supply.
  std::vector<Allocations> allocations;
  /// When time alone may change the answer. Never, if no job waits that could go.
  std::optional<Time> look_again;
  /// Asking no sooner than this keeps the questions to a small part of the caller's time.
  Time rests_until;
};

/// To be asked after a plan. Of one owner's supplies, the earlier are filled first.
Demand demand_for(const Scheduler& scheduler, std::span<const Supply> supplies, Time now);

}  // namespace roost::scheduler
