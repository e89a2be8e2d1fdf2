#include "client/own_node.h"

#include "client/nodes.h"

namespace roost::client {

std::optional<protocol::PoolInfo> describe_own_node(Pool& pool) {
  if (pool.is_running() && !may_be_cluster(pool.home())) return std::nullopt;
  protocol::PoolInfo own = pool.describe_node();
  const NodeStatus* here = find_node(own, name_of_this_node(own));
  if (here == nullptr || is_controller(*here)) return std::nullopt;
  return own;
}

}  // namespace roost::client
