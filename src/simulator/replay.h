#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "protocol/job.pb.h"
#include "protocol/policy.pb.h"
#include "simulator/workload.h"

namespace roost::simulator {

struct Pool {
  protocol::Policy policy;
  std::vector<protocol::Node> nodes;
};

struct Run {
  /// Points into the workload.
  const Job* job = nullptr;
  /// When it was submitted, or if later, when the last of the jobs that it comes after ended.
  Time ready;
  Time start, end;
  /// An index into the pool's nodes, and the N of slotN. Slot 0 is a job that takes none. A gang's are its
  /// first rank's.
  std::size_t node = 0;
  std::uint32_t slot = 0;
  /// What it booked in all, which in a static slot may be more than it asked for.
  std::int64_t cpus = 0, gpus = 0;

  Duration wait() const { return start - ready; }
};

struct Outcome {
  /// In the workload's order.
  std::vector<Run> runs;
  /// The workload's, and those that this pool could not run.
  Dropped dropped;
};

/// How fast a job goes while these jobs, itself among them, run on its node. 1 is full speed, and 0 is not
/// allowed.
using Pace = std::function<double(const Job& job, std::span<const Job* const> on_node)>;

/// Runs the workload through the real scheduler. Without a `pace`, each job takes its run time.
Outcome replay(const Workload& workload, const Pool& pool, const Pace& pace = {});

}  // namespace roost::simulator
