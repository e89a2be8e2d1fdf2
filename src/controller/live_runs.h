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

/// The runs that may have processes, and the dynamic slots and the CPUs that they have.
class LiveRuns {
 public:
  /// Notes the job's run while it is live, and forgets it after. Returns whether it has just ended.
  bool update(const protocol::Stretch& job);

  bool empty() const { return runs_.empty(); }
  std::optional<JobId> job_of(RunId run) const;
  std::vector<JobId> jobs() const;
  /// Oldest first.
  std::vector<RunId> on(const std::string& node) const;
  /// The lowest M that no slotN_M of the node has.
  std::uint32_t free_child(const std::string& node, std::uint32_t slot) const;
  const std::set<std::uint32_t>& pinned_cpus(const std::string& node) { return pinned_cpus_[node]; }

 private:
  std::map<RunId, JobId> runs_;
  std::map<std::string, std::set<RunId>> by_node_;
  std::set<std::tuple<std::string, std::uint32_t, std::uint32_t>> children_;
  std::map<std::string, std::set<std::uint32_t>> pinned_cpus_;
};

}  // namespace roost::controller
