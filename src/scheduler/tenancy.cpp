#include "scheduler/tenancy.h"

#include <algorithm>

namespace roost::scheduler {
namespace {

using namespace std::chrono_literals;
using protocol::Obstacle;

bool is_tenant(const Needs& needs, const protocol::Tenancy& tenancy) {
  return needs.may_overflow && needs.origin.owner == tenancy.owner();
}

/// What a job can count on in a new allocation: the agent takes a while to join, and stops its jobs ahead of
/// the cluster's limit.
Duration fresh_time(const protocol::Tenancy& tenancy) {
  const Duration length{tenancy.length_ms()};
  return std::max(length - std::clamp<Duration>(length / 10, 8s, 2min), length / 2);
}

std::optional<Refusal> match_time(Duration needed, const protocol::Tenancy& tenancy, Time now) {
  const Duration left =
      tenancy.allocation() == 0 ? fresh_time(tenancy) : from_millis(tenancy.ends_at()) - now;
  if (left > 0s && needed <= left) return std::nullopt;
  return Refusal{.kind = Obstacle::OUT_OF_TIME,
                 .wanted = std::chrono::ceil<std::chrono::seconds>(needed).count(),
                 .available = std::max<std::int64_t>(left / 1s, 0)};
}

}  // namespace

bool is_open_to(const Needs& needs, const Site& site, std::size_t slot) {
  const protocol::Tenancy* tenancy = site.tenancy_of(slot);
  return tenancy == nullptr || is_tenant(needs, *tenancy);
}

std::optional<Refusal> match_tenancy(const Needs& needs, const protocol::Tenancy& tenancy, Time now) {
  if (!is_tenant(needs, tenancy)) return Refusal{Obstacle::NOT_OPTED_IN};
  return match_time(std::max(Duration{needs.likeness.limit_ms()}, needs.outlasted), tenancy, now);
}

std::optional<Refusal> match_likely_time(const Needs& needs, const Estimate& estimate,
                                         const protocol::Tenancy& tenancy, Time now) {
  if (needs.checkpoints) return std::nullopt;
  // A run that was cut short is taken to have been half done.
  const Duration likely = std::max(estimate.is_guess ? 0s : estimate.likely, 2 * needs.outlasted);
  // An estimate may be wrong, so it keeps no job out of a new allocation.
  return match_time(std::min(likely, fresh_time(tenancy)), tenancy, now);
}

}  // namespace roost::scheduler
