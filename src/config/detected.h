#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace roost::config {

/// What the machine has, whatever the settings declare.
struct Detected {
  std::int64_t cores = 0;
  std::int64_t threads = 0;
  std::int64_t memory_mib = 0;
  std::vector<std::string> gpu_ids = {};
};

/// Asks the kernel, for the commands, which start too often to load hwloc. Finds no GPUs.
Detected detect_from_sysfs();

}  // namespace roost::config
