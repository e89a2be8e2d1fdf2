#pragma once

#include <cstdint>
#include <limits>

#include "ads/slot_ads.h"
#include "cli/distribution.h"
#include "cli/jobs.h"

namespace roost::cli {

/// One thing that jobs ask for and use.
struct Measure {
  Distribution asked, used;
  /// Whether the user asked, so that the amount is a limit and no default.
  bool is_stated = false;
  /// Jobs that were stopped for passing their limit, and the most that any had reached. They need more.
  std::uint64_t stopped = 0;
  double stopped_at = 0;
  /// The most that their hold reasons say to try. 0 if none says.
  std::int64_t to_try = 0;
};

/// What the latest runs of some jobs asked for and used. Sizes are in MiB, and times in seconds.
struct Survey {
  /// Adds the jobs until `most` have been seen.
  static Survey of(Jobs& jobs, const Selection& selection,
                   std::uint64_t most = std::numeric_limits<std::uint64_t>::max());

  /// `booked` stands for what it asked for.
  void add(const protocol::JobRecord& record, const ads::Resources& booked, const protocol::Node& node,
           Time now);

  /// The use of cores and GPUs is the average number that a run kept busy. The others are peaks.
  Measure cpus, threads, memory, disk, gpus, gpu_memory, time;

  /// Each job is one of these.
  std::uint64_t ended = 0, running = 0, cut_short = 0, failed_at_once = 0, not_run = 0;
  /// Runs that tell their peaks, but no averages.
  std::uint64_t too_short = 0;

  bool is_auto = false, shares_gpus = false;
  /// Their request_gpu_memory. 0 if they have none.
  double gpu_memory_request = 0;
  /// Whether the time limit is allowed_job_duration, which takes in the transfers.
  bool limits_whole_run = false;
  /// Of the largest machine that they ran on, and of the smallest card. 0 is unknown.
  double machine_memory = 0, card_memory = 0;
};

}  // namespace roost::cli
