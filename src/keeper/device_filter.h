#pragma once

#include "keeper/cgroup.h"
#include "launch/launch.pb.h"

namespace roost::keeper {

/// Has the kernel refuse the cgroup's processes every NVIDIA card and MIG slice but these, by whatever name
/// they open it. Other devices stay as they were. The filter goes with the cgroup.
void filter_devices(const Cgroup& cgroup, const launch::Confinement::Cards& allowed);

}  // namespace roost::keeper
