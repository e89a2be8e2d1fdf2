#pragma once

#include <chrono>
#include <optional>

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

  /// From the warning to the end.
  Clock::duration notice() const;

 private:
  bool has_computed(Clock::time_point now);

  Clock::duration limit_;
  bool has_warned_ = false;
  /// When the warning is due, and after that the end.
  Clock::time_point due_at_;
  Clock::time_point sampled_at_ = Clock::now();
  std::chrono::milliseconds cpu_{};
};

}  // namespace roost::terminal
