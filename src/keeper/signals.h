#pragma once

#include <sys/types.h>

#include <optional>

#include "launch/launch.pb.h"
#include "os/file.h"

namespace roost::keeper {

/// The signals of the keeper, and after a fork those of the supervisor, as something to poll.
///
/// The keeper controls a supervisor by a real-time signal that carries the order. Such signals queue in
/// order, and need no channel that would have to survive the keeper.
class Signals {
 public:
  struct Received {
    enum Kind { child, terminate, control, start_daemon } kind;
    /// It has room for only the low half of the run's id.
    launch::Control order;
    bool is_for(std::uint64_t run) const { return order.run() == static_cast<std::uint32_t>(run); }
  };

  Signals();
  int fd() const { return file_.fd(); }

  /// Does not block.
  std::optional<Received> next() const;

  /// Slurm ends a job with SIGCONT to all of its processes, and then SIGTERM to each in turn, so a program
  /// can have ended of that before we get ours. After a SIGCONT this waits a moment for the SIGTERM, and
  /// takes it.
  static bool is_being_shut_down();

  /// While this is on, a signal to stop ends the process at once, and is not left for `next`.
  static void die_when_told(bool on);

  static void send(pid_t supervisor, const launch::Control& order);

 private:
  os::File file_;
};

}  // namespace roost::keeper
