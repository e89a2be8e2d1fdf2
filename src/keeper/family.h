#pragma once

#include <sys/types.h>

#include <optional>

#include "launch/launch.pb.h"

namespace roost::keeper {

/// All the descendants of this process. It must be a subreaper, so that none can leave by a double fork.
class Family {
 public:
  static void signal(int signal);
  /// Also stops the processes that are forked while it works.
  static void suspend();

  /// Waits for those that have ended, and keeps the status of one. Returns whether any is left.
  bool reap(pid_t awaited, std::optional<int>& awaited_status);
  /// Returns when none is left.
  void kill();

  /// Brings the CPU times, the peak of memory and the count of processes up to date.
  void measure(launch::Usage& usage) const;
  /// The same, once `kill` has returned.
  void measure_ended(launch::Usage& usage) const;

 private:
  launch::Usage reaped_;
};

}  // namespace roost::keeper
