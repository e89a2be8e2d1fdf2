#pragma once

#include <cstdint>

#include "model/codes.h"
#include "protocol/job.pb.h"

namespace roost::protocol {

constexpr bool is_finished(Phase phase) {
  return phase == SUCCEEDED || phase == FAILED || phase == CANCELLED;
}

/// A job that is not in the queue is in the history.
inline bool is_in_queue(const JobRecord& record) {
  return !is_finished(record.phase()) || record.kept_in_queue();
}

/// Whether processes of the job may exist. That lasts a little past a hold or a removal.
inline bool has_live_run(const JobRecord& record) {
  return record.has_run() && record.run().state().stage() != launch::RunState::ENDED;
}

JobStatus job_status(Phase phase);

/// Adds jobs that have this record to the counts, or takes them away if `jobs` is negative.
void count(Counts& counts, const JobRecord& record, std::int64_t jobs);
/// Takes them away if `sign` is -1.
void add(Counts& sum, const Counts& counts, int sign = 1);

/// Jobs that will go on by themselves: neither held nor finished.
std::uint32_t active(const Counts& counts);
std::uint32_t unfinished(const Counts& counts);
inline std::uint32_t kept_back(const Counts& counts) { return counts.waiting() + counts.held(); }

}  // namespace roost::protocol
