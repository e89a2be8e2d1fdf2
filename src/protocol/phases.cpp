#include "protocol/phases.h"

namespace roost::protocol {

JobStatus job_status(Phase phase) {
  switch (phase) {
    case RUNNING: return JobStatus::running;
    case SUSPENDED: return JobStatus::suspended;
    case HELD: return JobStatus::held;
    case CANCELLING:
    case CANCELLED: return JobStatus::removed;
    case SUCCEEDED:
    case FAILED: return JobStatus::completed;
    default: return JobStatus::idle;
  }
}

void count(Counts& counts, const JobRecord& record, std::int64_t jobs) {
  const auto change = static_cast<std::uint32_t>(jobs);  // Unsigned sums wrap, so this subtracts too.
  if (record.kept_in_queue()) counts.set_kept_in_queue(counts.kept_in_queue() + change);
  switch (record.phase()) {
    case RUNNING: return counts.set_running(counts.running() + change);
    case SUSPENDED: return counts.set_suspended(counts.suspended() + change);
    case HELD: return counts.set_held(counts.held() + change);
    case CANCELLING: return counts.set_cancelling(counts.cancelling() + change);
    case SUCCEEDED: return counts.set_succeeded(counts.succeeded() + change);
    case FAILED: return counts.set_failed(counts.failed() + change);
    case CANCELLED: return counts.set_cancelled(counts.cancelled() + change);
    default: return counts.set_waiting(counts.waiting() + change);
  }
}

void add(Counts& sum, const Counts& counts, int sign) {
  sum.set_waiting(sum.waiting() + sign * counts.waiting());
  sum.set_running(sum.running() + sign * counts.running());
  sum.set_suspended(sum.suspended() + sign * counts.suspended());
  sum.set_held(sum.held() + sign * counts.held());
  sum.set_cancelling(sum.cancelling() + sign * counts.cancelling());
  sum.set_succeeded(sum.succeeded() + sign * counts.succeeded());
  sum.set_failed(sum.failed() + sign * counts.failed());
  sum.set_cancelled(sum.cancelled() + sign * counts.cancelled());
  sum.set_kept_in_queue(sum.kept_in_queue() + sign * counts.kept_in_queue());
}

std::uint32_t active(const Counts& counts) {
  return counts.waiting() + counts.running() + counts.suspended() + counts.cancelling();
}

std::uint32_t unfinished(const Counts& counts) { return active(counts) + counts.held(); }

}  // namespace roost::protocol
