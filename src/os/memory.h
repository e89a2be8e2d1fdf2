#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace roost::os {

/// The resident memory that is no cache of a file, with each shared page split among its processes. It takes
/// time in proportion to that. A process whose maps are not ours to read counts with its whole resident size.
std::int64_t own_memory_kib(pid_t pid);
/// The same, from the text of /proc/PID/smaps.
std::int64_t own_memory_in_smaps(std::string_view smaps);

/// The machine's, or less within a container or a batch allocation whose cgroup allows less.
std::int64_t total_memory_mib();
/// The lowest limit on those cgroups or above them, from the text of /proc/PID/cgroup.
std::optional<std::int64_t> memory_limit_bytes(std::string_view memberships, const std::string& mount);

/// Whether the machine has so little left to give that it is about to thrash.
bool memory_is_short();

}  // namespace roost::os
