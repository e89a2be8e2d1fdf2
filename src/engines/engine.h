#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engines/depot.h"
#include "engines/shell.h"
#include "protocol/voyage.pb.h"

namespace roost::engines {

using Listed = protocol::VoyageReport::Listed;
/// The allocation of each job, by the cluster's id.
using KnownJobs = std::map<std::string, std::uint64_t, std::less<>>;

/// Another scheduler, as one outlet uses it. Its refusals are thrown as std::runtime_error, in its own words.
class Engine {
 public:
  struct Traits {
    std::string_view name;
    std::vector<std::string_view> commands;
    /// For the shell: undoes whatever in the environment would change the commands' meaning.
    std::string preparation;
  };

  virtual ~Engine() = default;
  virtual Traits traits() const = 0;

  /// Makes sure, without queueing anything, that an allocation could start. Notes the version and any
  /// warnings, and may choose what the outlet's shape leaves open.
  virtual void check(Shell& shell, const Depot& depot, protocol::OutletCheck& findings) const = 0;

  /// For each visit: throws unless the commands reach the queue that they reached in the check.
  virtual void require_same_queue(Shell& /*shell*/) const {}

  /// The depot has the agent and the allocation's ticket. Returns the job's id.
  virtual std::string submit(Depot& depot, std::uint64_t allocation) const = 0;

  /// It may fail just because one of the jobs has gone.
  virtual Outcome cancel(Shell& shell, const std::vector<std::string>& jobs) const = 0;

  /// Every job that has the outlet's tag or is known, from one query.
  virtual std::vector<Listed> list(Shell& shell, const KnownJobs& known) const = 0;

  /// How a job that has left the listing came to its end, if there is a record of that.
  virtual std::string ending(Depot& /*depot*/, std::uint64_t /*allocation*/) const { return {}; }
};

}  // namespace roost::engines
