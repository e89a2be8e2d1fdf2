#include "client/own_node.h"

#include "client/nodes.h"

namespace roost::client {

std::optional<protocol::PoolInfo> describe_own_node(Pool& pool) {
  if (pool.is_running() && !may_be_cluster(pool.home())) return std::nullopt;
  protocol::Request request;
  request.set_describe_node(true);
  try {
    protocol::PoolInfo own = pool.call(request).pool();
    if (own.nodes_size() == 1 && own.nodes(0).has_standing()) return own;
  } catch (const PoolStopped&) {
    throw;
  } catch (const std::runtime_error&) {
    return std::nullopt;  // A controller has no use for the question.
  }
  return std::nullopt;
}

}  // namespace roost::client
