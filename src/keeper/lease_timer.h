#pragma once

#include <cstdint>

#include "launch/launch.pb.h"
#include "os/file.h"

namespace roost::keeper {

/// Tells a supervisor when its run's lease is about to end. It looks for a renewal only then, so a run costs
/// about one wake-up for each length of its lease, and one without a lease costs none.
class LeaseTimer {
 public:
  enum class Standing {
    holds,
    ending,  ///< It is time for the stop signal.
    over,    ///< It is time to kill.
  };

  explicit LeaseTimer(const launch::Launch& launch);

  /// Readable when `check` is due, also if that came while the machine slept. -1 without a lease.
  int fd() const { return timer_.fd(); }
  Standing check();

 private:
  void ring_in(std::int64_t millis) const;

  const launch::Launch& launch_;
  os::File timer_;
  std::int64_t contact_ms_ = 0;
};

}  // namespace roost::keeper
