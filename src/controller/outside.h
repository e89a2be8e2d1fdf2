#pragma once

#include "controller/effects.h"
#include "controller/nodes.h"
#include "scheduler/room.h"

// What processes outside the queue cost it, and who is told what of them.
namespace roost::controller {

scheduler::Outside outside_of(const Nodes::Known& node);

/// Fills in the sighting and what it costs.
void describe_outside(const Nodes::Known& node, const Asker& asker, protocol::PoolInfo::NodeStatus& status);

/// For an obstacle of OUTSIDE_USE.
void name_outsiders(const protocol::Sighting& sighting, protocol::Explanation& explanation);

}  // namespace roost::controller
