#pragma once

#include <cstdint>
#include <string_view>

#include "client/nodes.h"

namespace roost::cli {

/// What has become of one of a node's resources. A card counts as free only if a job can have all of it.
struct Balance {
  double booked = 0;
  std::int64_t outside = 0, free = 0, total = 0;
};

/// Nothing is free on a node that is out of contact.
Balance balance_of(const client::NodeStatus& node, std::string_view resource);

}  // namespace roost::cli
