#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace roost::os {

struct ProcessMemory {
  /// What is resident and no cache of a file, with each shared page split among its processes.
  std::int64_t own_kib = 0;
  /// The files that it has mapped, as far as they are resident.
  std::int64_t cached_kib = 0;
};

/// It takes time in proportion to the memory. A process whose maps are not ours to read counts with its whole
/// resident size.
ProcessMemory memory_of(pid_t pid);

/// The machine's, or less within a container or a batch allocation whose cgroup allows less.
std::int64_t total_memory_mib();
/// The lowest limit on those cgroups or above them, from the text of /proc/PID/cgroup.
std::optional<std::int64_t> memory_limit_bytes(std::string_view memberships, const std::string& mount);

/// Whether the machine has so little left to give that it is about to thrash.
bool memory_is_short();

}  // namespace roost::os
