#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/time.h"
#include "os/file.h"

namespace roost::watch {

Duration uptime();

struct Process {
  pid_t pid = 0, parent = 0;
  std::string name;
  bool is_runnable = false, is_zombie = false;
  std::int64_t threads = 0, resident_pages = 0;
  std::uint64_t start_ticks = 0;
  /// On the clock of uptime().
  Duration start{};
  /// The second is that of the children that it has waited for.
  Duration cpu{}, children_cpu{};
};

struct Belongings {
  uid_t user = 0;
  /// Anonymous and shared: what the kernel cannot just drop.
  std::int64_t memory_kib = 0;
};

/// /proc, read with few system calls, since it is read whole and often. Kernel threads are left out.
class ProcessTable {
 public:
  explicit ProcessTable(std::string folder = "/proc");

  std::vector<Process> all() const;
  std::optional<Process> find(pid_t pid) const;
  std::optional<Belongings> belongings_of(pid_t pid) const;
  /// None if they are too long to be of use.
  std::vector<std::string> arguments_of(pid_t pid) const;

  /// Whether the process would find a file at this absolute path.
  bool sees(pid_t pid, const std::string& path) const;

  /// As in Belongings, for the whole machine.
  std::int64_t memory_in_use_kib() const;

 private:
  /// Empty if it has gone. The text lasts until the next call.
  std::string_view read(const std::string& name) const;

  std::string path_;
  os::File folder_;
  mutable std::vector<char> buffer_;
};

}  // namespace roost::watch
