#pragma once

#include <optional>
#include <string>

#include "classad/ad.h"
#include "protocol/client.pb.h"

namespace roost::client {

/// Why no machine of the pool could run the job even if it were empty, as a phrase such as "it asks for 128G
/// of memory, and the machine has 64G". Nothing if one could.
std::optional<std::string> why_never(const classad::Ad& job, const protocol::PoolInfo& pool);

/// What keeps a waiting job from starting now, as a short phrase. Nothing if it is about to.
std::optional<std::string> why_waiting(const classad::Ad& job, const protocol::PoolInfo& pool);

}  // namespace roost::client
