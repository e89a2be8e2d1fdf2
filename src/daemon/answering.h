#pragma once

#include "daemon/channel.h"
#include "protocol/call.pb.h"

namespace roost::daemon {

/// A `roost-worker answer` that has been given a line. No byte of the call passes through the daemon.
class Answering {
 public:
  /// `worker` is the socket to one that has just been started. `on_end` comes when it has left, and must
  /// destroy this, since the caller finds the line closed only then.
  Answering(Loop& loop, os::File worker, os::File line, const protocol::Brief& brief, Callback on_end);

  /// Ends the line for both sides. Merely destroying this lets the call go on.
  void cut() const;

 private:
  os::File line_;
  Channel worker_;
};

}  // namespace roost::daemon
