#pragma once

#include <deque>
#include <string>
#include <vector>

#include "controller/queue.h"
#include "scheduler/line.h"

namespace roost::controller {

/// Keeps the scheduler's line in step with the queue. Finding a job's place takes its ad, so many jobs that
/// all differ are sorted in a slice at a time.
class Waiting {
 public:
  /// Starts over, as matching now reads these attributes of a job.
  void reset(const Queue& queue, std::vector<std::string> matched_attributes);

  /// The jobs are new, or have a new record.
  void update(const protocol::Stretch& jobs);

  void sort_some(Queue& queue);
  bool is_sorted() const { return unsorted_.empty(); }
  const scheduler::Line& line() const { return line_; }

 private:
  std::vector<std::string> matched_attributes_;
  std::deque<protocol::Range> unsorted_;
  scheduler::Line line_;
};

}  // namespace roost::controller
