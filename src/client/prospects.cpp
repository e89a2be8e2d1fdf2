#include "client/prospects.h"

#include <algorithm>

#include <fmt/core.h>

#include "client/nodes.h"
#include "client/reasons.h"
#include "text/quantities.h"

namespace roost::client {
namespace {

using protocol::Allocation;
using protocol::Explanation;
using protocol::Outlet;
using protocol::PoolInfo;

/// The first line only: `roost overflow list` has the rest.
std::string in_brackets(std::string_view remark) {
  return remark.empty() ? "" : fmt::format(" ({})", remark.substr(0, remark.find('\n')));
}

std::string on_its_way(const Allocation& allocation, const Outlet& outlet) {
  const char* engine = outlet.engine() == Outlet::SLURM ? "Slurm" : "HTCondor";
  if (allocation.state() == Allocation::SUBMITTING)
    return fmt::format("one is being submitted to {}", engine);
  if (allocation.state() == Allocation::STARTING)
    return fmt::format("one is starting as {} job {}", engine, allocation.job());
  return fmt::format("one is pending as {} job {}{}", engine, allocation.job(),
                     in_brackets(allocation.remark()));
}

std::string next_allocation(const Outlet& outlet, const Explanation& why, const PoolInfo& pool) {
  const Allocation* nearest = nullptr;
  std::uint32_t live = 0;
  for (const Allocation& allocation : pool.overflow().allocations()) {
    if (allocation.owner() != outlet.owner() || allocation.outlet() != outlet.name()) continue;
    live += allocation.state() != Allocation::ENDED ? 1 : 0;
    if (allocation.state() < Allocation::RUNNING &&
        (nearest == nullptr || allocation.state() > nearest->state()))
      nearest = &allocation;
  }
  if (outlet.state() == Outlet::PAUSED)
    return "asking is paused" + in_brackets(outlet.has_paused_itself() ? outlet.trouble() : "");
  if (nearest != nullptr) {
    return on_its_way(*nearest, outlet) + (outlet.failures_in_a_row() > 0
                                               ? ", but the last has failed" + in_brackets(outlet.trouble())
                                               : "");
  }
  if (live >= outlet.most_allocations()) return fmt::format("--max allows no more than the {} it has", live);
  if (const Duration wait = from_millis(outlet.next_try_at()) - time_in(pool);
      wait > Duration{0} && outlet.failures_in_a_row() > 0) {
    return fmt::format("the next try is {} away, as the last has failed{}",
                       text::format_duration(std::chrono::ceil<std::chrono::seconds>(wait)),
                       in_brackets(outlet.trouble()));
  }
  return why.obstacle().kind() == protocol::Obstacle::ALLOCATION
             ? "one is about to be asked for"
             : "one will be asked for if the pool cannot start the job soon";
}

}  // namespace

const Outlet* outlet_of(const Explanation::Prospect& prospect, const PoolInfo& pool) {
  for (const Outlet& outlet : pool.overflow().outlets()) {
    if (outlet.owner() == prospect.owner() && outlet.name() == prospect.outlet()) return &outlet;
  }
  return nullptr;
}

std::string next_allocation_phrase(std::string_view outlet, const Explanation& why, const PoolInfo& pool) {
  const auto prospect = std::ranges::find(why.prospects(), outlet, &Explanation::Prospect::outlet);
  const Outlet* known = prospect == why.prospects().end() ? nullptr : outlet_of(*prospect, pool);
  return known == nullptr ? "none has joined yet" : next_allocation(*known, why, pool);
}

std::string prospect_phrase(const Explanation::Prospect& prospect, const Explanation& why,
                            const PoolInfo& pool) {
  if (prospect.has_obstacle()) {
    Explanation::Tally refusal;
    *refusal.mutable_obstacle() = prospect.obstacle();
    return "no allocation would take it: " + tally_phrase(refusal);
  }
  if (!why.may_overflow()) return "an allocation would take it, but it has not opted in";
  return "an allocation would take it, and " + next_allocation_phrase(prospect.outlet(), why, pool);
}

const Explanation::Prospect* willing_prospect(const Explanation& why) {
  const auto found = std::ranges::find(why.prospects(), false, &Explanation::Prospect::has_obstacle);
  return found == why.prospects().end() ? nullptr : &*found;
}

}  // namespace roost::client
