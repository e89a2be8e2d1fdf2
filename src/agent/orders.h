#pragma once

#include <string>

#include "protocol/agent.pb.h"

namespace roost::agent {

/// Puts an order of the controller's in the keeper's terms, which know nothing of jobs or of file transfer.
/// `worker` is the path of roost-worker.
launch::Order to_keeper(protocol::AgentOrder order, const std::string& worker);

}  // namespace roost::agent
