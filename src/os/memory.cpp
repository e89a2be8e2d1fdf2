#include "os/memory.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include <fmt/core.h>

#include "os/file.h"
#include "os/processes.h"
#include "text/strings.h"

namespace roost::os {
namespace {

/// From a line such as `Rss:   12 kB`.
std::optional<std::int64_t> kib_after(std::string_view label, std::string_view line) {
  if (!line.starts_with(label)) return std::nullopt;
  return text::to_number<std::int64_t>(text::trim(line.substr(label.size(), line.rfind(' ') - label.size())));
}

/// These have names, but no disk behind them.
bool maps_shared_memory(std::string_view heading) {
  constexpr std::array names{" /dev/shm/", " /dev/zero", " /SYSV", " /memfd:", " [anon_shmem:"};
  return std::ranges::any_of(names,
                             [&](const char* name) { return heading.find(name) != std::string_view::npos; });
}

/// As between a vfork and its exec.
bool borrows_parents_memory(pid_t pid) {
  constexpr int kcmp_vm = 1;
  const auto status = process_status(pid);
  return status && ::syscall(SYS_kcmp, pid, status->parent, kcmp_vm, 0, 0) == 0;
}

ProcessMemory memory_in_smaps(std::string_view smaps) {
  ProcessMemory memory;
  std::int64_t resident = 0, proportional = 0;
  bool is_shared_memory = false;
  for (const std::string_view line : text::split(smaps, "\n")) {
    // A mapping's first line begins with its address, and the rest with a capital.
    if (text::lower(line.front()) == line.front()) is_shared_memory = maps_shared_memory(line);
    resident = kib_after("Rss:", line).value_or(resident);
    proportional = kib_after("Pss:", line).value_or(proportional);
    if (const auto anonymous = kib_after("Anonymous:", line); anonymous && resident > 0) {
      const std::int64_t uncached = is_shared_memory ? resident : *anonymous;
      const double part = static_cast<double>(uncached) / static_cast<double>(resident);
      memory.own_kib += static_cast<std::int64_t>(part * static_cast<double>(proportional));
      memory.cached_kib += resident - uncached;
    }
  }
  return memory;
}

}  // namespace

ProcessMemory memory_of(pid_t pid) {
  if (borrows_parents_memory(pid)) return {};
  try {
    return memory_in_smaps(read_file(fmt::format("/proc/{}/smaps", pid)));
  } catch (const std::system_error&) {
    return {process_status(pid).value_or(ProcessStatus{}).resident_kib};
  }
}

std::optional<std::int64_t> memory_limit_bytes(std::string_view memberships, const std::string& mount) {
  std::optional<std::int64_t> lowest;
  for (const std::string_view line : text::split(memberships, "\n")) {
    const bool is_v2 = line.starts_with("0::");
    const std::size_t root = line.find('/');
    if (root == std::string_view::npos || (!is_v2 && line.find(":memory:") == std::string_view::npos))
      continue;
    // A container may have its own cgroup mounted as the root, so the walk goes past folders that are
    // missing.
    for (std::string_view path = line.substr(root);; path = path.substr(0, path.rfind('/'))) {
      const std::string file = is_v2 ? fmt::format("{}{}/memory.max", mount, path)
                                     : fmt::format("{}/memory{}/memory.limit_in_bytes", mount, path);
      const auto limit = ::access(file.c_str(), R_OK) == 0
                             ? text::to_number<std::int64_t>(text::trim(read_file(file)))
                             : std::nullopt;
      if (limit && (!lowest || *limit < *lowest)) lowest = limit;
      if (path.empty()) break;
    }
  }
  return lowest;
}

std::int64_t total_memory_mib() {
  constexpr const char* memberships = "/proc/self/cgroup";
  const std::int64_t physical = std::int64_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE);
  if (::access(memberships, R_OK) != 0) return physical >> 20;
  return std::min(physical,
                  memory_limit_bytes(read_file(memberships), "/sys/fs/cgroup").value_or(physical)) >>
         20;
}

bool memory_is_short() {
  constexpr std::int64_t parts = 20, most_kib = 2 << 20;
  const std::string figures = read_file("/proc/meminfo");
  std::int64_t total = 0;
  for (const std::string_view line : text::split(figures, "\n")) {
    total = kib_after("MemTotal:", line).value_or(total);
    if (const auto available = kib_after("MemAvailable:", line))
      return *available < std::min(total / parts, most_kib);
  }
  return false;
}

}  // namespace roost::os
