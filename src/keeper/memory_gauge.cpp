#include "keeper/memory_gauge.h"

#include <algorithm>

#include "os/memory.h"

namespace roost::keeper {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t slight = 64, marked = 16;

bool passes(std::int64_t amount, std::int64_t peak, std::int64_t by_one_part_in) {
  return amount > peak + peak / by_one_part_in;
}

}  // namespace

std::int64_t MemoryGauge::likely_kib(std::int64_t resident) const {
  return resident - std::min(excess_kib_, least_resident_kib_);
}

bool MemoryGauge::is_due(bool may_share, std::int64_t resident, std::int64_t peak, std::int64_t limit) const {
  constexpr int rest_per_walk = 200, rest_per_walk_when_close = 20;
  const Clock::duration rested = Clock::now() - walked_at_;
  const std::int64_t likely = likely_kib(resident);
  if ((limit > 0 && likely > limit) || (is_awaited_ && passes(likely, peak, marked))) return true;
  // Writing to pages that a fork shared changes no resident size.
  const bool may_have_grown = may_share || resident != walked_resident_kib_;
  if (may_have_grown && limit > 0 && resident > limit) return rested >= walk_took_ * rest_per_walk_when_close;
  if (!may_have_grown || resident <= peak || rested < walk_took_ * rest_per_walk) return false;
  // With no sign of growth, the rests lengthen.
  const Clock::duration longest_rest = is_awaited_ ? 30s : 5min;
  return passes(likely, peak, slight) || rested >= std::min(2 * (walked_at_ - grew_at_), longest_rest);
}

std::optional<std::int64_t> MemoryGauge::read(std::span<const pid_t> processes, std::int64_t resident,
                                              std::int64_t peak, std::int64_t limit) {
  least_resident_kib_ = std::min(least_resident_kib_, resident);
  if (!is_due(processes.size() > 1, resident, peak, limit)) return std::nullopt;
  walked_at_ = Clock::now();
  walked_resident_kib_ = least_resident_kib_ = resident;
  std::int64_t own = 0;
  for (const pid_t pid : processes) {
    const os::ProcessMemory memory = os::memory_of(pid);
    own += memory.own_kib;
    most_cached_kib_ = std::max(most_cached_kib_, memory.cached_kib);
  }
  excess_kib_ = std::max<std::int64_t>(resident - own, 0);
  walk_took_ = Clock::now() - walked_at_;
  if (passes(own, peak, slight)) grew_at_ = walked_at_;
  return own;
}

}  // namespace roost::keeper
