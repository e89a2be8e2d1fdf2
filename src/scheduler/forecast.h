#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "scheduler/scheduler.h"

namespace roost::scheduler {

/// When some jobs should start, if no other is submitted and every run takes its likely time. It runs a copy
/// of the scheduler ahead, and past a bounded number of starts goes on by the rate that it has seen.
class Forecast {
 public:
  struct Start {
    std::optional<Time> at;
    bool is_guess = false;
    std::uint64_t starts_before = 0;

    void add_to(protocol::Explanation& explanation) const;
  };

  /// The jobs must be in the line.
  Forecast(const Scheduler& scheduler, std::span<const JobId> jobs, Time now);

  std::map<JobId, Start> starts;
  /// What it took, in units of about a fifth of a microsecond.
  std::uint64_t effort = 0;
};

/// One forecast for all the views that are open, renewed as often as a small part of the controller's time
/// allows. A set's start stands for whichever of its jobs is asked about.
class SharedForecast {
 public:
  /// For brief explanations. One of a set that the latest forecast was not made for gets no start yet.
  void add_starts(const Scheduler& scheduler, protocol::Explanations& explanations, Time now);

 private:
  void renew(const Scheduler& scheduler, Time now);

  /// Since the latest forecast.
  std::map<SetId, JobId> asked_for_;
  std::map<SetId, Forecast::Start> starts_;
  Time made_at_;
  Duration rest_{};
};

}  // namespace roost::scheduler
