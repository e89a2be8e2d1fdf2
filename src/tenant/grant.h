#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.h"
#include "protocol/voyage.pb.h"

namespace roost::tenant {

/// What a job of the cluster finds around it.
struct Surroundings {
  static Surroundings of_this_process();

  std::map<std::string, std::string, std::less<>> variables;
  /// HTCondor's description of the slot.
  std::string machine_ad;
  /// The CPUs that we may run on, of the machine's `threads`.
  std::set<std::uint32_t> affinity;
  std::int64_t threads = 1;
  /// The machine's, and as much of it as our cgroup allows.
  std::int64_t memory_mib = 0, allowed_memory_mib = 0;
  Time now;
};

/// The part of the machine that is ours. It may differ from what was asked for: clusters round up to whole
/// cores or nodes, and extra submit arguments have the last word.
struct Grant {
  std::int64_t cpus = 0, memory_mib = 0;
  /// 0 is whatever is free.
  std::int64_t disk_kib = 0;
  std::vector<std::string> gpus;
  /// Empty unless the cluster has confined us to just our own, for pinned jobs could land on others'.
  std::set<std::uint32_t> own_cpus;
  /// Jobs are stopped a little before the end, so that they can send a checkpoint home.
  Time jobs_end_at, ends_at;
};

/// Throws if GPUs were asked for and the cluster does not say which are ours.
Grant read_grant(const protocol::Ticket& ticket, const Surroundings& surroundings);

/// The roost.conf of a node that offers the grant.
std::string settings_for(const Grant& grant, std::string_view node_name);

/// Adds to the node's description what no setting can say.
void fit_to_grant(protocol::Node& node, const Grant& grant);

}  // namespace roost::tenant
