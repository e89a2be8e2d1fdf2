#pragma once

#include <set>
#include <span>
#include <string>

#include "simulator/nodes.h"
#include "simulator/replay.h"

namespace roost::simulator {

/// The pool that these machines would make if each had this roost.conf. An empty path is no file.
Pool make_pool(std::span<const Machine> machines, const std::string& config = {},
               std::set<std::string>* warnings = nullptr);

/// What a real node has, whatever its settings have made of that.
Machine machine_of(const protocol::Node& node);

/// Real jobs require their pool's system and shared files, so made-up nodes must have those too.
void liken(Pool& pool, const protocol::Node& real);

}  // namespace roost::simulator
