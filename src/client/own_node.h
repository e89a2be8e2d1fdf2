#pragma once

#include <optional>

#include "client/pool.h"

namespace roost::client {

/// What this machine's daemon knows without its controller, if it is a node of another machine's pool. That
/// is its one node, with the controller's address as `listens_at`, and as `trouble` why it is out of contact.
std::optional<protocol::PoolInfo> describe_own_node(Pool& pool);

}  // namespace roost::client
