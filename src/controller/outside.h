#pragma once

#include "controller/effects.h"
#include "controller/nodes.h"
#include "scheduler/room.h"

// What processes outside the queue cost it, and who is told what of them.
namespace roost::controller {

scheduler::Outside outside_of(const Nodes::Known& node);

/// While the pool is idle a member seldom looks at its cards, and somebody may have taken one since. So this
/// keeps them from jobs until a recent sighting. Returns whether the node has any.
bool doubt_cards(Nodes::Known& node, Time now);

/// Nothing if the job keeps to its own cards.
std::optional<protocol::Outsider> as_trespasser(const protocol::RunOnCards& seen, JobId job,
                                                const protocol::Run& run, const std::string& owner);

/// Fills in the sighting and what it costs.
void describe_outside(const Nodes::Known& node, const Asker& asker, protocol::PoolInfo::NodeStatus& status);

/// For an obstacle of OUTSIDE_USE.
void name_outsiders(const Nodes::Known& node, protocol::Explanation& explanation);

}  // namespace roost::controller
