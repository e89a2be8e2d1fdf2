#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "simulator/replay.h"

namespace roost::simulator {

/// How some jobs fared. Times are in seconds, and all is 0 if there are no jobs.
struct Figures {
  std::size_t jobs = 0;
  /// The mean of max(1, (wait + run) / max(run, 10 s)).
  double bounded_slowdown = 0;
  double mean_wait = 0, median_wait = 0, p95_wait = 0, worst_wait = 0;
  double cpu_seconds = 0, gpu_seconds = 0;
};

Figures figures_of(std::span<const Run* const> runs);

struct Summary {
  std::int64_t cpus = 0, gpus = 0;
  /// From the first submit to the last end.
  Time first, last;
  Figures all;
  std::map<std::string, Figures> users;

  using User = std::pair<const std::string, Figures>;
  /// By the CPU time that they had.
  std::vector<const User*> heaviest_first() const;
  double cpu_use() const;
  /// Nothing in a pool without GPUs.
  std::optional<double> gpu_use() const;
};

Summary summarize(const Outcome& outcome, const Pool& pool);

constexpr double in_seconds(Duration duration) { return std::chrono::duration<double>{duration}.count(); }

}  // namespace roost::simulator
