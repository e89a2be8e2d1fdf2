#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "launch/launch.pb.h"

namespace roost::keeper {

/// All the descendants of this process. It must be a subreaper, so that none can leave by a double fork.
class Family {
 public:
  static void signal(int signal);
  /// Also stops the processes that are forked while it works.
  static void suspend();

  /// Waits for those that have ended, and keeps the status of one. Returns whether any is left. Here and
  /// below, `helper` is a child of our own, whose use does not count.
  bool reap(pid_t awaited, std::optional<int>& awaited_status, pid_t helper = 0);
  /// Returns when none is left.
  void kill();

  struct Census {
    std::vector<pid_t> processes;
    std::int64_t threads = 0, resident_kib = 0;
  };
  /// Brings the CPU times and the counts of processes and threads up to date.
  Census measure(launch::Usage& usage, pid_t helper) const;
  void measure_io(launch::Usage& usage, const Census& census) const;
  /// Both of those, once `kill` has returned. Returns the largest resident size that any had, in KiB.
  std::int64_t measure_ended(launch::Usage& usage) const;

 private:
  launch::Usage reaped_;
};

}  // namespace roost::keeper
