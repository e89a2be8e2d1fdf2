// When a flotilla gives allocations back, asks for more, and visits its cluster.
#include <algorithm>

#include <fmt/core.h>

#include "overflow/flotilla.h"
#include "overflow/rules.h"
#include "protocol/token.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::overflow {
namespace {

using namespace std::chrono_literals;
using protocol::Allocation;
using protocol::Outlet;

constexpr std::uint32_t most_submits_per_voyage = 32;
constexpr Duration least_time_ashore = 1s;
/// The cluster needs a moment to notice what we have.
constexpr Duration reaction_time = 500ms;
constexpr Duration pace_when_settled = 5min;
constexpr Duration life_of_sample = 10min;

/// An allocation that is of no use to the waiting jobs makes way this soon for one that would be.
constexpr Duration idle_while_starved = 10s;
/// A place in the cluster's queue is not given up for a gap between two bursts of work.
constexpr Duration patience_with_surplus = 3s;
/// Agents end by themselves, so these two are for one that hangs.
constexpr Duration time_to_join = 15min, overtime = 5min;
/// With no controller and no job, an agent waits for twice its idle time. It needs a little to join at all.
constexpr Duration least_patience_of_agent = 10s;

/// The longer ago something happened, the less often it is looked for.
Duration slowing(Duration age, Duration least, Duration most) { return std::clamp(age, least, most); }

bool is_to_be_cancelled(const Flotilla::Tracked& allocation) {
  const Allocation& stored = allocation.stored;
  return stored.state() == Allocation::RELEASING && (allocation.runs == 0 || stored.despite_jobs());
}

std::string in_words(Duration length) {
  return text::format_duration(std::chrono::ceil<std::chrono::seconds>(length));
}

}  // namespace

void Flotilla::set_back(Duration step) {
  const auto earlier = [&](std::int64_t at) { return std::max<std::int64_t>(at - step.count(), 0); };
  edit().set_failed_at(earlier(outlet_.failed_at()));
  outlet_.set_next_try_at(earlier(outlet_.next_try_at()));
  outlet_.set_watched_until(earlier(outlet_.watched_until()));
  for (auto& [id, allocation] : allocations_) {
    allocation.idle_since -= step;
    allocation.stirred_at -= step;
    if (!allocation.is_live()) continue;
    Allocation& stored = edit(allocation);
    stored.set_asked_at(earlier(stored.asked_at()));
    stored.set_started_at(earlier(stored.started_at()));
    stored.set_ends_at(earlier(stored.ends_at()));
  }
  if (surplus_since_) *surplus_since_ -= step;
  if (under_way_) under_way_->since -= step;
  strays_seen_at_ -= step;
  landed_at_ -= step;
  due_ = Time{};
}

std::optional<Time> Flotilla::advance(Time now) {
  if (!due_ || now < *due_) return due_;
  const bool is_starved = outlet_.state() == Outlet::OPEN && demand_ && demand_->wanted > coming();
  std::optional<Time> next = sooner(withdraw_surplus(now), forget_sample_if_old(now));
  for (auto& [id, allocation] : allocations_)
    next = sooner(next, release_if_due(allocation, is_starved, now));
  if (!under_way_) {
    const std::optional<Time> voyage = voyage_due(now);
    if (voyage && *voyage <= now) {
      set_sail(now);
    } else {
      next = sooner(next, voyage);
    }
  }
  return due_ = next;
}

/// Returns when it will be, if it is not.
std::optional<Time> Flotilla::release_if_due(Tracked& allocation, bool is_starved, Time now) {
  const Allocation& stored = allocation.stored;
  if (stored.state() == Allocation::STARTING) {
    if (const Time limit = from_millis(stored.started_at()) + time_to_join; now < limit) return limit;
    edit(allocation).set_has_failed(true);
    release(stored.id(), fmt::format("its agent did not join within {}", in_words(time_to_join)), true, now);
    return std::nullopt;
  }
  if (stored.joined_at() == 0 || !allocation.is_live() || is_to_be_cancelled(allocation)) return std::nullopt;
  const Time last_call = from_millis(stored.ends_at()) + overtime;
  if (last_call <= now) {
    release(stored.id(), "it outstayed its time", true, now);
    return std::nullopt;
  }
  if (allocation.runs > 0) return last_call;

  const Duration usual{outlet_.idle_ms()};
  const Duration idle = is_starved ? std::min(usual, idle_while_starved) : usual;
  if (now < allocation.idle_since + idle) return std::min(allocation.idle_since + idle, last_call);
  // The next one would be of no more use.
  const bool has_failed = is_starved && stored.cost().runs() == 0;
  edit(allocation).set_has_failed(has_failed);
  release(stored.id(),
          has_failed ? "it could start none of the waiting jobs" : "it was idle for " + in_words(idle), false,
          now);
  return std::nullopt;
}

/// The next allocation may be on another kind of machine, and jobs that the last would refuse deserve a try.
std::optional<Time> Flotilla::forget_sample_if_old(Time now) {
  if (!outlet_.has_sample() || live() > 0) return std::nullopt;
  Time until;
  for (const auto& [id, allocation] : allocations_)
    until = std::max(until, from_millis(allocation.stored.ended_at()) + life_of_sample);
  if (now < until) return until;
  edit().clear_sample();
  logbook_.news.have_prospects_changed = true;
  return std::nullopt;
}

/// The newest go first, since they have the longest to wait.
std::optional<Time> Flotilla::withdraw_surplus(Time now) {
  const bool is_halted = outlet_.state() == Outlet::PAUSED && !outlet_.has_paused_itself();
  if (!is_halted && !demand_) return std::nullopt;
  const std::uint32_t on_the_way = coming(), useful = is_halted ? 0 : demand_->useful;
  std::vector<AllocationId> pending;
  for (const auto& [id, allocation] : allocations_) {
    if (allocation.stored.state() <= Allocation::PENDING) pending.push_back(id);
  }
  if (on_the_way <= useful || pending.empty()) {
    surplus_since_.reset();
    return std::nullopt;
  }
  if (!surplus_since_) surplus_since_ = now;
  if (!is_halted && now < *surplus_since_ + patience_with_surplus)
    return *surplus_since_ + patience_with_surplus;
  surplus_since_.reset();
  for (std::uint32_t surplus = on_the_way - useful; surplus > 0 && !pending.empty(); --surplus) {
    release(pending.back(), is_halted ? "its outlet was paused" : "no job was waiting for it any more", false,
            now);
    pending.pop_back();
  }
  return std::nullopt;
}

/// How many to ask for, once any pause is over. Until the cluster confirms an end, it counts towards the
/// most.
std::uint32_t Flotilla::shortfall() const {
  if (outlet_.state() != Outlet::OPEN || !demand_) return 0;
  const auto is_in_doubt = [this](const auto& entry) {
    return entry.second.stored.state() == Allocation::SUBMITTING || awaits_verdict(entry.second);
  };
  if (std::ranges::any_of(allocations_, is_in_doubt)) return 0;
  // After a failure, one shows whether the trouble has passed.
  const std::int64_t wanted =
      outlet_.failures_in_a_row() > 0 ? std::min(demand_->wanted, 1U) : demand_->wanted;
  const std::int64_t room = std::int64_t{outlet_.most_allocations()} - live() - std::ssize(strays_);
  return std::clamp<std::int64_t>(std::min(wanted - coming(), room), 0, most_submits_per_voyage);
}

std::optional<Time> Flotilla::poll_due(const Tracked& allocation) const {
  const Allocation& stored = allocation.stored;
  if (!allocation.is_live()) return stored.is_swept() ? std::nullopt : std::optional{landed_at_ + 5s};
  if (stored.state() == Allocation::PENDING)
    return landed_at_ + slowing((landed_at_ - from_millis(stored.asked_at())) / 3, 5s, 2min);
  if (stored.state() == Allocation::STARTING)
    return landed_at_ + slowing((landed_at_ - from_millis(stored.started_at())) / 6, 5s, 1min);
  if (allocation.is_connected && !allocation.is_ending && !is_to_be_cancelled(allocation))
    return landed_at_ + pace_when_settled;
  return std::max(landed_at_ + slowing((landed_at_ - allocation.stirred_at) / 2, 2s, 1min),
                  std::min(allocation.stirred_at + reaction_time, landed_at_ + 1min));
}

std::optional<Time> Flotilla::voyage_due(Time now) const {
  std::optional<Time> due;
  if (has_errand_) due = now;
  if (shortfall() > 0) due = sooner(due, from_millis(outlet_.next_try_at()));
  for (const auto& [id, allocation] : allocations_) due = sooner(due, poll_due(allocation));
  if (!strays_.empty())
    due = sooner(due, landed_at_ + slowing(landed_at_ - strays_seen_at_, 2s, pace_when_settled));
  if (const Time until = from_millis(outlet_.watched_until()); landed_at_ < until) {
    const Duration age = landed_at_ - (until - watch_for_latecomers);
    due = sooner(due, std::min(until, landed_at_ + slowing(age, 5s, 2min)));
  }
  if (!due && outlet_.state() == Outlet::REMOVED) due = now;
  return due ? std::optional{std::max(*due, landed_at_ + least_time_ashore)} : std::nullopt;
}

void Flotilla::set_sail(Time now) {
  protocol::Voyage voyage;
  UnderWay& record = under_way_.emplace(UnderWay{.since = now});
  voyage.mutable_cancels()->Add(strays_.begin(), strays_.end());
  for (const auto& [id, allocation] : allocations_) {
    const Allocation& stored = allocation.stored;
    if (is_to_be_cancelled(allocation) && !allocation.is_ending && !stored.job().empty())
      voyage.add_cancels(stored.job());
    if (allocation.is_live() && !stored.job().empty()) (*voyage.mutable_jobs())[id] = stored.job();
    if (!allocation.is_live() && !stored.is_swept()) record.sweeps.push_back(id);
  }
  voyage.mutable_ended()->Add(record.sweeps.begin(), record.sweeps.end());
  for (std::uint32_t count = from_millis(outlet_.next_try_at()) <= now ? shortfall() : 0; count > 0; --count)
    record.submits.push_back((*voyage.add_submits() = allocate(now)).allocation());
  record.is_last = outlet_.state() == Outlet::REMOVED && live() == 0 && strays_.empty() &&
                   from_millis(outlet_.watched_until()) <= now;
  voyage.set_is_last(record.is_last);
  *voyage.mutable_outlet() = outlet_;
  voyage.mutable_outlet()->clear_sample();
  has_errand_ = false;
  logbook_.news.voyages.push_back(std::move(voyage));
}

protocol::Ticket Flotilla::allocate(Time now) {
  // NODES_FILE would take what stands before a dot for a machine's short name.
  const std::string stem = text::replace_all(outlet_.name(), ".", "-");
  const auto name_of = [&](AllocationId id) { return fmt::format("{}-{}", stem, id); };
  while (logbook_.surroundings.is_name_taken(name_of(logbook_.next_allocation))) ++logbook_.next_allocation;
  const AllocationId id = logbook_.next_allocation++;

  Tracked& allocation = allocations_[id] = {.stirred_at = now};
  allocation.stored.set_id(id);
  Allocation& stored = edit(allocation);
  stored.set_owner(outlet_.owner());
  stored.set_outlet(outlet_.name());
  stored.set_tag(outlet_.tag());
  stored.set_node(name_of(id));
  stored.set_asked_at(to_millis(now));
  *stored.mutable_granted() = outlet_.shape();
  stored.set_secret(logbook_.surroundings.random_bytes(protocol::Token::part_size));

  protocol::Ticket ticket;
  ticket.set_allocation(id);
  ticket.set_node(stored.node());
  ticket.set_owner(outlet_.owner());
  ticket.set_token(stored.secret());
  ticket.set_engine(outlet_.engine());
  *ticket.mutable_shape() = outlet_.shape();
  ticket.set_patience_ms(
      std::clamp(2 * Duration{outlet_.idle_ms()}, least_patience_of_agent, protocol::longest_idle).count());
  return ticket;
}

}  // namespace roost::overflow
