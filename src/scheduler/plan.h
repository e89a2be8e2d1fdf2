#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "scheduler/line.h"
#include "scheduler/match.h"

namespace roost::scheduler {

struct Snapshot {
  const Line& line;
  Machine machine;
  /// How many more local and scheduler universe jobs may run.
  std::size_t slotless_room = 0;
  Time now;
};

struct Placement {
  JobId job;
  ads::Resources booking;  ///< Empty for a slotless job.
};

struct Plan {
  std::vector<Placement> placements;
  /// When the passing of time alone may let another job start.
  std::optional<Time> look_again;
};

/// Gives each job its turn. One that cannot start now does not hold up those behind it.
Plan plan(Snapshot snapshot);

}  // namespace roost::scheduler
