#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace roost::hardware {

struct Processors {
  std::int64_t cores = 0;
  std::int64_t threads = 0;
};

/// Those that this process's cpuset allows.
Processors detect_processors();
std::int64_t detect_memory_mib();
std::int64_t free_disk_kib(const std::string& folder);

/// The UUIDs of NVIDIA cards, in the order of their bus addresses, as the driver lists them in this folder.
std::vector<std::string> detect_gpus(const std::string& folder = "/proc/driver/nvidia/gpus");

}  // namespace roost::hardware
