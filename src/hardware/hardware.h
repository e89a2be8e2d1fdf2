#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace roost::hardware {

struct Core {
  std::uint32_t numa_node = 0;
  /// The kernel's numbers for its threads.
  std::vector<std::uint32_t> cpus;
};

/// The physical cores that this process's cpuset allows, neighbours together.
std::vector<Core> detect_cores();
std::int64_t free_disk_kib(const std::string& folder);
/// Whether it lacks the room to start even a small job.
bool is_disk_full(const std::string& folder);

struct Gpu {
  std::string uuid, model;
  std::uint32_t minor = 0;
};

/// NVIDIA's cards, in the order of their bus addresses, as the driver lists them in this folder.
std::vector<Gpu> detect_gpus(const std::string& folder = "/proc/driver/nvidia/gpus");

}  // namespace roost::hardware
