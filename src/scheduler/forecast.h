#pragma once

#include <cstdint>
#include <optional>

#include "scheduler/scheduler.h"

namespace roost::scheduler {

/// When a job should start, if no other is submitted and every run takes its likely time. It runs a copy of
/// the scheduler ahead, and past a bounded number of starts goes on by the rate that it has seen.
class Forecast {
 public:
  Forecast(const Scheduler& scheduler, JobId job, Time now);

  std::optional<Time> start;
  bool is_guess = false;
  std::uint64_t starts_before = 0;
};

}  // namespace roost::scheduler
