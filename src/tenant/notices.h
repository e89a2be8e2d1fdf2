#pragma once

#include <functional>

#include "loop/loop.h"

namespace roost::tenant {

/// How the cluster tells us that the allocation is over. The signals stay blocked, and our helpers inherit
/// that, so roost-link outlives a SIGTERM to all and can still carry checkpoints.
class Notices {
 public:
  enum class Notice {
    wake,   ///< SIGCONT, which Slurm sends to all processes before it sends any of them SIGTERM.
    quit,   ///< SIGTERM, or another signal that a cluster can be told to send.
    orphan  ///< roost-pilot has been killed, so the cluster believes that we are gone.
  };
  /// Call it before any thread or helper is started.
  static void block_signals();

  Notices(Loop& loop, std::function<void(Notice)> on_notice);

  /// Calls back now for the signals that have come, which the loop might only get to later.
  void catch_up();

 private:
  void await_signals();

  std::function<void(Notice)> on_notice_;
  Descriptor signals_, pilot_;
};

}  // namespace roost::tenant
