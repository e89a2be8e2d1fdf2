#pragma once

#include <chrono>

#include "terminal/channel.h"

namespace roost::terminal {

/// Finds that nothing has happened for too long. It looks at the CPU time of our descendants itself, and is
/// told of all else.
class IdleWatch {
 public:
  explicit IdleWatch(Clock::duration limit);

  void note_activity();
  Clock::time_point deadline() const;
  enum class Verdict { none, warn, end };
  Verdict check();

  /// From the latest warning to the end.
  Clock::duration notice() const { return notice_; }

 private:
  bool has_computed(Clock::time_point now);

  Clock::duration limit_;
  Clock::duration notice_{};
  /// When the next verdict is due, and how long after the latest warning that is.
  Clock::time_point due_at_;
  Clock::duration pause_{};
  Clock::time_point sampled_at_ = Clock::now();
  std::chrono::milliseconds cpu_{};
};

}  // namespace roost::terminal
