#pragma once

#include <string>
#include <vector>

#include "protocol/client.pb.h"

// What keeps every job from starting, whatever it asks for. All that is returned is fit for a terminal.
namespace roost::client {

/// "node1 is being drained by alice (new disk)"
std::string drain_phrase(const protocol::PoolInfo::NodeStatus& status);

/// A sentence for the pool's trouble, and for each node that is drained, in trouble or away; or if there are
/// many such nodes, one for them all.
std::vector<std::string> standstills(const protocol::PoolInfo& pool);

/// The sentence for a node that starts no GPU job, and otherwise nothing.
std::string gpu_standstill(const protocol::PoolInfo::NodeStatus& status);

/// Whether any node starts jobs now.
bool starts_jobs(const protocol::PoolInfo& pool);

}  // namespace roost::client
