#include "keeper/memory_gauge.h"

#include <algorithm>

#include "os/memory.h"

namespace roost::keeper {

std::optional<std::int64_t> MemoryGauge::read(std::span<const pid_t> processes, std::int64_t resident,
                                              std::int64_t peak, std::int64_t limit) {
  constexpr int rest_per_walk = 200;
  // Writing to pages that a fork shared changes no resident size, so a job that could be over is looked at
  // sooner.
  constexpr int rest_per_walk_when_close = 20;

  const auto began = std::chrono::steady_clock::now();
  const bool seems_over = limit > 0 && resident - excess_kib_ > limit;
  if (!seems_over && (resident <= peak || began < next_walk_)) return std::nullopt;

  std::int64_t own = 0;
  for (const pid_t pid : processes) own += os::own_memory_kib(pid);
  excess_kib_ = std::max<std::int64_t>(resident - own, 0);
  const auto took = std::chrono::steady_clock::now() - began;
  next_walk_ = began + took * (limit > 0 && resident > limit ? rest_per_walk_when_close : rest_per_walk);
  return own;
}

}  // namespace roost::keeper
