#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "keeper/child.h"

namespace roost::keeper {

/// Measures a scratch folder now and then. The walk is a child's, since the folder is the user's and may be
/// vast.
class DiskGauge {
 public:
  /// The result of a walk that has ended since the last call, in KiB. Starts another when that is due.
  std::optional<std::int64_t> read(const std::string& folder, const std::optional<Owner>& owner,
                                   std::int64_t limit_kib);

  /// Whether nothing is lost if the next call comes this much later.
  bool can_wait(std::chrono::milliseconds pause) const {
    return !walk_.pipe && Clock::now() + pause <= next_walk_;
  }

  /// The latest child, which is none of the job's processes.
  pid_t walker() const { return walk_.pid; }

 private:
  using Clock = std::chrono::steady_clock;

  Child walk_;
  std::string output_;
  Clock::time_point started_ = Clock::now(), next_walk_ = started_ + std::chrono::milliseconds{500};
};

}  // namespace roost::keeper
