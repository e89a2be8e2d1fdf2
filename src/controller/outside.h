#pragma once

#include "controller/effects.h"
#include "controller/nodes.h"
#include "scheduler/room.h"

// What processes outside the queue cost it, and who is told what of them.
namespace roost::controller {

scheduler::Outside outside_of(const Nodes::Known& node);

/// Nothing if the job keeps to its own cards.
std::optional<protocol::Outsider> as_trespasser(const protocol::RunOnCards& seen, JobId job,
                                                const protocol::Run& run, const std::string& owner);

/// Fills in the sighting and what it costs.
void describe_outside(const Nodes::Known& node, const Asker& asker, protocol::PoolInfo::NodeStatus& status);

/// For an obstacle of OUTSIDE_USE.
void name_outsiders(const Nodes::Known& node, protocol::Explanation& explanation);

}  // namespace roost::controller
