#pragma once

#include <cstdint>
#include <deque>

#include "model/time.h"
#include "protocol/pipe.pb.h"

namespace roost::daemon {

/// How far a node's calendar is from ours, as its beats show.
class NodeClock {
 public:
  void take(const protocol::Beat& beat, Time now);
  /// By how much it is ahead.
  Duration skew() const { return skew_; }
  /// Turns the report's times into ours, none of them later than now.
  void translate(protocol::AgentReport& report, Time now) const;

 private:
  /// Each is the skew, less the time that a beat took to come.
  std::deque<Duration> readings_;
  Duration skew_{};
};

}  // namespace roost::daemon
