#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "classad/ad.h"
#include "model/ids.h"
#include "model/time.h"
#include "protocol/ranges.h"
#include "scheduler/needs.h"

namespace roost::simulator {

inline constexpr std::size_t most_jobs = 10'000'000;

struct Job {
  JobId id;
  /// What its source calls it.
  std::string name;
  scheduler::Origin origin;
  /// Alike jobs share one. It must say nothing of how the job went.
  std::shared_ptr<const classad::Ad> ad;
  Time submitted;
  /// The scheduler learns this only by seeing the job end.
  Duration run_time{};
  /// Otherwise it was cancelled, and its time is no guide to other jobs'.
  bool runs_its_course = true;
  /// Those of these jobs that are replayed must have ended first.
  std::vector<protocol::Range> after;
};

/// How many jobs were left out, by the reason.
using Dropped = std::map<std::string, std::size_t>;

struct Workload {
  /// In the order of their ids.
  std::vector<Job> jobs;
  Dropped dropped;
};

}  // namespace roost::simulator
