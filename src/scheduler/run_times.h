#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/time.h"
#include "protocol/policy.pb.h"

namespace roost::scheduler {

struct Estimate {
  Duration likely;
  /// The job's limit, or without one, the longest that such jobs have lately taken.
  Duration at_most;
  /// There was nothing to go by.
  bool is_guess = false;
};

/// How long one user's latest jobs took.
class RunTimes {
 public:
  void add(const protocol::Likeness& likeness, Duration time);

  /// From the jobs that are most like this one: its siblings, if any have ended.
  Estimate estimate(const protocol::Likeness& job) const;

  /// Goes up whenever an estimate may have changed.
  std::uint64_t version() const { return version_; }
  std::span<const protocol::Account::Sample> samples() const { return samples_; }

 private:
  std::vector<protocol::Account::Sample> samples_;
  std::uint64_t version_ = 0;
};

}  // namespace roost::scheduler
