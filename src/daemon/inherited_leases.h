#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "loop/loop.h"
#include "protocol/agent.pb.h"

namespace roost::daemon {

/// When a restore makes a node the controller, the runs that it has still have leases. This renews them until
/// they have ended.
class InheritedLeases {
 public:
  InheritedLeases(Loop& loop, std::string lease_file);

  /// For each of the keeper's.
  void take(const protocol::AgentReport& report);

 private:
  void renew();

  std::string lease_file_;
  std::set<std::uint64_t> runs_;
  Timer next_;
};

}  // namespace roost::daemon
