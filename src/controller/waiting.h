#pragma once

#include <deque>
#include <span>
#include <vector>

#include "controller/change.h"
#include "controller/dependents.h"
#include "controller/queue.h"
#include "scheduler/scheduler.h"

namespace roost::controller {

/// Brings the jobs that may start to the scheduler. Finding a job's place takes its ad, so many jobs that all
/// differ are sorted in a slice at a time.
class Waiting {
 public:
  /// For a new scheduler.
  void start_over(const Queue& queue);
  /// The jobs are new, or have a new record.
  void note(const protocol::Stretch& jobs);
  void look_again_at(std::span<const protocol::Range> jobs) {
    unsorted_.insert(unsorted_.end(), jobs.begin(), jobs.end());
  }

  /// Returns the cancelling of those whose dependencies have failed.
  std::vector<Change> sort_some(Queue& queue, Dependents& dependents, scheduler::Scheduler& scheduler,
                                Time now);
  bool is_sorted() const { return unsorted_.empty(); }

 private:
  std::deque<protocol::Range> unsorted_;
};

scheduler::Origin origin_of(const protocol::SetInfo& set);

}  // namespace roost::controller
