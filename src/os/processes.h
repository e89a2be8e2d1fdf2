#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Other processes, as /proc shows them. Any of them may end while we look.
namespace roost::os {

struct ProcessStatus {
  bool is_zombie = false;
  pid_t parent = 0;
  /// Its controlling one, or 0.
  dev_t terminal = 0;
  /// With the pid and the boot id, this names one process for ever.
  std::uint64_t start_ticks = 0;
  /// Its own, and that of the children that it has waited for.
  std::chrono::milliseconds user_cpu{}, system_cpu{};
  std::int64_t resident_kib = 0, threads = 0;
};

std::optional<ProcessStatus> process_status(pid_t pid);
std::vector<pid_t> children_of(pid_t pid);

/// Its parent first.
std::vector<pid_t> ancestors_of(pid_t pid);
std::vector<std::string> command_line_of(pid_t pid);

/// Parents come before their children.
std::vector<pid_t> descendants_of(pid_t pid);

/// Those of a user's processes that were started with this NAME=VALUE.
std::vector<pid_t> processes_with_environment(std::string_view entry, uid_t user);

std::string boot_id();
/// On the clock of `start_ticks`.
std::uint64_t ticks_since_boot();

}  // namespace roost::os
