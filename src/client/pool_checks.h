#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>

#include "ads/prerequisites.h"
#include "client/file_checks.h"
#include "client/job_checks.h"

namespace roost::scheduler {
class Scheduler;
}

namespace roost::client {

/// What keeps a job of the set from ever starting in this pool, if anything does.
std::optional<std::string> why_never(const protocol::SetInfo& set, const classad::Ad& job,
                                     const protocol::PoolInfo& pool);

/// Holds jobs against the pool that they are going to: its machines, its queues and its earlier jobs.
class PoolChecks {
 public:
  PoolChecks(const Destination& destination, Report report);
  ~PoolChecks();

  /// For each set of this submit, before its jobs are checked.
  void note_set(SetId set, std::uint32_t job_count) { job_counts_[set] = job_count; }

  void check_prerequisites(JobId id, std::span<const ads::Prerequisite> prerequisites);
  /// Asks a scheduler of our own, in which nothing runs, whether the job could ever start.
  void check_request(JobId id, const classad::Ad& job);

 private:
  bool asks_anew(JobId id, const classad::Ad& job);
  void report_no_such_queue(const std::string& name) const;
  std::uint32_t job_count(SetId set);

  const Destination& destination_;
  Report report_;
  std::unique_ptr<scheduler::Scheduler> scheduler_;
  std::map<SetId, std::uint32_t> job_counts_;

  // What has been checked already.
  std::unordered_set<std::string> requests_;
  classad::Expr requirements_;
  std::size_t requirements_hash_ = 0;
};

}  // namespace roost::client
