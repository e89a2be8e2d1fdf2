#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>

namespace roost::keeper {

/// Works out, with no cgroup, how much memory some processes have. Their resident sizes are cheap to read,
/// but take in cached files, and count a shared page once for each process. The true figure takes the kernel
/// a walk of their page tables, so it is asked for only when it could matter.
class MemoryGauge {
 public:
  /// The true figure, in KiB like the rest, if it may be past `limit` (0 is none), or now and then if it may
  /// be past `peak`.
  std::optional<std::int64_t> read(std::span<const pid_t> processes, std::int64_t resident, std::int64_t peak,
                                   std::int64_t limit);

  /// What the last true figure left out of the resident sizes.
  std::int64_t excess_kib() const { return excess_kib_; }

 private:
  std::int64_t excess_kib_ = 0;
  std::chrono::steady_clock::time_point next_walk_;
};

}  // namespace roost::keeper
