#pragma once

#include <string>

#include "model/time.h"
#include "protocol/pipe.pb.h"

// What a node makes of an agent pipe that was refused.
namespace roost::member {

enum class Refusal {
  passing,  ///< The controller is out of reach, or not ready.
  version,  ///< One side must be upgraded. Runs carry on for as long as their leases last.
  removal,  ///< The node is no member, so its runs have been given to others.
};

Refusal kind_of(const protocol::Opened& opened);
/// Until the next try. Even a removal may pass, as when the controller is restored from a backup.
Duration pause_after(Refusal refusal);
/// The reason, and what the node's administrator can do.
std::string explain(const protocol::Opened& opened);

}  // namespace roost::member
