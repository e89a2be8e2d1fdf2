#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/time.h"
#include "watch/watch.pb.h"

namespace roost::watch {

/// Asks NVIDIA's library, which may hang or crash. It is loaded and started once in the life of a process.
/// Processes' loads are over the last `span`.
Reading read_nvml(Duration span);

/// The capability devices that a slice needs, from the text of /proc/driver/nvidia-caps/mig-minors.
std::vector<std::uint32_t> slice_minors(std::string_view table, unsigned minor, unsigned gpu_instance,
                                        unsigned compute_instance);

}  // namespace roost::watch
