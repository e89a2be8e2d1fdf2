#pragma once

#include <string>
#include <vector>

#include "client/nodes.h"

// Where in a cluster a job's latest run is, and what the network has done to it.
namespace roost::cli {

/// Each once, by rank. None if it has never started.
std::vector<std::string> nodes_of_run(const protocol::JobRecord& record);

/// "n1", or for a gang on three nodes "n1+2".
std::string short_place(const protocol::JobRecord& record);

/// Why its run came to an end that was none of its own doing. Or nothing.
std::string loss_of(const protocol::JobRecord& record);

/// When the controller gives the run up, if the node stays away. 0 if that is unknown.
std::int64_t lease_end(const protocol::Run& run, const client::NodeStatus& node);

/// For a job with a live run on a node that is away: what that means for it.
std::string contact_warning(const protocol::JobRecord& record, const client::NodeStatus& node, Time now);

}  // namespace roost::cli
