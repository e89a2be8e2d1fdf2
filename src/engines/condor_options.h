#pragma once

#include <string>
#include <vector>

#include "protocol/overflow.pb.h"

namespace roost::engines {

/// An outlet's submit arguments, sorted by where they go.
struct CondorOptions {
  std::string lines;  ///< For the submit description.
  /// Expressions that must be joined with roost's own.
  std::string requirements = "true", periodic_remove = "false";
  /// -name and -pool, each with its value. All commands must ask the same daemons.
  std::vector<std::string> schedd, pool;
  bool sets_memory = false, sets_disk = false;
};

/// Throws std::runtime_error for an argument that contradicts the shape, or would make the job no allocation.
CondorOptions condor_options(const protocol::Outlet& outlet);

}  // namespace roost::engines
