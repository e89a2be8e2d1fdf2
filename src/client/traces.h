#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "client/pool.h"
#include "model/ids.h"
#include "model/time.h"

// What a job uses now, and what it has used over time.
namespace roost::client {

/// A figure is absent where it has not been measured, as in a run's first moments or on a card that does not
/// tell.
struct Reading {
  /// How many are kept busy. A card at half load is 0.5.
  std::optional<double> cores, gpus;
  /// That of the GPUs is over all of its cards.
  std::optional<std::int64_t> memory_bytes, gpu_memory_bytes;
  /// From and to storage.
  std::optional<double> read_bytes_per_second, written_bytes_per_second;
};

/// The latest, for a run as PoolInfo or the queue has it. It is some 10 s old at most while its node is in
/// contact. All is absent unless its program is running.
Reading reading_of(const protocol::Run& run);
/// The same, summed over the ranks of the job's latest run.
Reading reading_of(const protocol::JobRecord& record);

struct Trace {
  /// From `at` until the next one's, or the end: the peaks of memory, and the averages of the rest.
  struct Point {
    Time at;
    Reading reading;
  };
  /// From 1.
  std::uint32_t attempt = 0;
  bool is_live = false;
  Time from, until;
  /// Evenly spaced, and 160 at most. They have figures for GPUs only if the run was measured on some.
  std::vector<Point> points;
};

/// Of the job's last 10 runs, oldest first, each with its ranks together. A run that ended within 2 s has
/// none, nor has one that is not among the pool's latest 50,000 with a trace. Anyone may see them.
std::vector<Trace> traces_of(Pool& pool, JobId job);

}  // namespace roost::client
