#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "model/time.h"
#include "os/file.h"
#include "os/frames.h"
#include "watch/watch.pb.h"

namespace roost::watch {

/// Asks NVML through a child, so that the count of processes goes on whatever the driver does. After a fault
/// the next try is by a fresh child, since a library that has failed may stay so.
class Driver {
 public:
  /// Waits a few seconds at most, and hardly at all for a child that is known to hang.
  Reading read(Duration span);
  /// A process that has NVML open keeps the driver from being unloaded and a card from being reset, and does
  /// not see a card that is added.
  void let_go();

 private:
  using Clock = std::chrono::steady_clock;

  bool start_child();
  std::optional<Reading> await_answer(Duration patience);
  Reading rest_after(Reading failed);

  pid_t child_ = 0;
  os::File socket_;
  os::FrameReader answers_;
  /// When the question was put that is still open.
  std::optional<Clock::time_point> asked_at_;
  Duration hang_limit_ = std::chrono::seconds{10}, pause_{};
  Clock::time_point next_try_;
  Reading failure_;
};

}  // namespace roost::watch
