#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/json.h"
#include "client/nodes.h"
#include "term/table.h"

// A node as one row, or one object.
namespace roost::cli {

using Nodes = std::vector<const client::NodeStatus*>;

/// No names are all nodes. They come as people count: node2 before node10.
Nodes nodes_named(const protocol::PoolInfo& pool, std::span<const std::string_view> names = {});
/// All but the allocations on other clusters.
Nodes own_nodes(const protocol::PoolInfo& pool);
/// As client::is_cluster(), but allocations do not count, since they come and go.
bool has_members(const protocol::PoolInfo& pool);

/// The jobs that run there, each gang once.
std::size_t jobs_on(const client::NodeStatus& node);

term::Cell state_cell(const client::NodeStatus& node);
/// "3/8": booked, of all. Empty if the node has none.
term::Cell booking_cell(const client::NodeStatus& node, std::string_view resource);
/// All that keeps jobs off the node, with the reasons. Empty if nothing does.
std::string hindrances_of(const client::NodeStatus& node, Time now);

/// How it stands with the controller.
Json::Members standing_json(const client::NodeStatus& node);
Json drain_json(const client::NodeStatus& node);
Json node_json(const client::NodeStatus& node, std::string_view version);

void print_node_table(term::Output& out, const protocol::PoolInfo& pool, const Nodes& nodes);

}  // namespace roost::cli
