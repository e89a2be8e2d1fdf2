#pragma once

#include <cstdint>
#include <vector>

#include "protocol/job.pb.h"

namespace roost::controller {

/// Which of a job's runs is meant, and where all of them are.
struct GangView {
  std::uint32_t rank = 0;
  /// By rank. Empty for a lone run.
  std::vector<const protocol::Node*> nodes;
};

}  // namespace roost::controller
