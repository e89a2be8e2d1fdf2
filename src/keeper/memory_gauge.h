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
  /// If `is_awaited`, someone acts on a new peak, and a marked rise is measured at once.
  explicit MemoryGauge(bool is_awaited) : is_awaited_{is_awaited} {}

  /// The true figure, in KiB like the rest, if it may be past `limit` (0 is none), or now and then if it may
  /// be past `peak`.
  std::optional<std::int64_t> read(std::span<const pid_t> processes, std::int64_t resident, std::int64_t peak,
                                   std::int64_t limit);

  /// What the true figure would be, going by the last that was read.
  std::int64_t likely_kib(std::int64_t resident) const;

  /// The most that mapped files have been seen to add to one process's resident size.
  std::int64_t most_cached_kib() const { return most_cached_kib_; }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_due(bool may_share, std::int64_t resident, std::int64_t peak, std::int64_t limit) const;

  bool is_awaited_;
  /// The first is what the last true figure left out of the resident sizes.
  std::int64_t excess_kib_ = 0, walked_resident_kib_ = 0, most_cached_kib_ = 0;
  /// Since the last walk. No more than this is left of its excess.
  std::int64_t least_resident_kib_ = 0;
  Clock::time_point walked_at_, grew_at_;
  Clock::duration walk_took_{};
};

}  // namespace roost::keeper
