#pragma once

#include <string>

#include "protocol/agent.pb.h"

namespace roost::agent {

/// Paths on this machine.
struct Places {
  std::string worker, lease, calls_socket;
};

/// Puts an order of the controller's in the keeper's terms, which know nothing of jobs or of file transfer.
launch::Order to_keeper(protocol::AgentOrder order, const Places& places);

}  // namespace roost::agent
