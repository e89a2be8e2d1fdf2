#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/home.h"
#include "model/time.h"
#include "protocol/client.pb.h"

// How the pool's nodes stand. All text that is returned is fit for a terminal.
namespace roost::client {

using NodeStatus = protocol::PoolInfo::NodeStatus;

/// Where several hold, the last one counts.
enum class NodeState { up, draining, drained, set_aside, away, dead };

NodeState state_of(const NodeStatus& node);
/// These are also the values of "state" in JSON.
std::string_view name_of(NodeState state);

inline bool is_controller(const NodeStatus& node) { return !node.has_standing(); }
inline bool is_in_contact(const NodeStatus& node) {
  return is_controller(node) || node.standing().is_connected();
}
inline bool takes_jobs(const NodeStatus& node) { return state_of(node) == NodeState::up; }

/// Empty for one that has made no contact since the controller started.
inline const std::string& version_of(const protocol::PoolInfo& pool, const NodeStatus& node) {
  return is_controller(node) ? pool.version() : node.standing().contact().version();
}

inline double load_of(const NodeStatus& node) {
  return is_controller(node) ? node.node().load_average() : node.standing().contact().load_average();
}

/// Whether any node has joined.
bool is_cluster(const protocol::PoolInfo& pool);

/// The same at a glance, which spares a lone machine the question. It is also true before any node has
/// joined.
bool may_be_cluster(const Home& home);

/// Null if there is none.
const NodeStatus* find_node(const protocol::PoolInfo& pool, std::string_view name);
/// The name of the one that this command runs on.
const std::string& name_of_this_node(const protocol::PoolInfo& pool);
inline bool is_on_controller(const protocol::PoolInfo& pool) {
  return name_of_this_node(pool) == pool.host();
}

/// "the pool has no machine 'gpu01'; did you mean `gpu1`?"
std::string no_such_node(const protocol::PoolInfo& pool, std::string_view name);
/// Throws that for the first name that is unknown.
void require_nodes(const protocol::PoolInfo& pool, std::span<const std::string_view> names);

/// By how much this machine's clock is ahead of the controller's.
Duration own_skew(const protocol::PoolInfo& pool);
/// By the controller's clock, which all of the pool's times are taken from.
inline Time time_in(const protocol::PoolInfo& pool) { return current_time() - own_skew(pool); }

/// Whether its clock is further off than a link's delay explains.
bool is_skewed(const NodeStatus& node);
/// "2m05s ahead"
std::string skew_phrase(const NodeStatus& node);

/// For one that is away or dead: "out of contact for 3m05s; the first of its leases ends in 23h56m".
std::string absence_phrase(const NodeStatus& node, Time now);

/// "a", "a, b and c", "a, b, c, d and 28 more"
std::string list_of_names(std::span<const std::string> names);

/// To the nearest second. A span that has passed is none.
std::string format_span(Duration span);

}  // namespace roost::client
