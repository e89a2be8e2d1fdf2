#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "model/ids.h"
#include "protocol/job.pb.h"

namespace roost::controller {

/// The job's latest run and its mates, by rank.
std::vector<const protocol::Run*> runs_of(const protocol::JobRecord& record);

/// Whether no process of this rank is left, though its gang may go on.
inline bool has_ended(const protocol::Run& run) {
  return run.has_own_end() || run.state().stage() == launch::RunState::ENDED;
}

/// The runs that may have processes, and the dynamic slots and the CPUs that jobs have. A rank that has ended
/// keeps those until the rest of its gang has too.
class LiveRuns {
 public:
  struct Rank {
    JobId job;
    int rank;
  };

  /// Notes the job's runs while they are live, and forgets them after. Returns whether the last has just
  /// ended.
  bool update(const protocol::Stretch& job);
  /// Ahead of update(), so that the next rank of its gang gets another slot and other CPUs.
  void book(const protocol::Run& run);

  bool empty() const { return jobs_.empty(); }
  std::optional<Rank> find(RunId run) const;
  std::optional<JobId> job_of(RunId run) const;
  std::vector<JobId> jobs() const;
  /// Oldest first.
  std::vector<RunId> on(const std::string& node) const;
  /// The lowest M that no slotN_M of the node has.
  std::uint32_t free_child(const std::string& node, std::uint32_t slot) const;
  const std::set<std::uint32_t>& pinned_cpus(const std::string& node) { return pinned_cpus_[node]; }

 private:
  void release(const protocol::Run& run);

  /// By their first ranks' runs.
  std::map<RunId, JobId> jobs_;
  std::map<RunId, Rank> runs_;
  std::map<std::string, std::set<RunId>> by_node_;
  std::set<std::tuple<std::string, std::uint32_t, std::uint32_t>> children_;
  std::map<std::string, std::set<std::uint32_t>> pinned_cpus_;
};

}  // namespace roost::controller
