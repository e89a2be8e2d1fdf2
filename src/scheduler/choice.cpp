// Whether a job may start now, and on which slot.
#include <algorithm>

#include "classad/effort.h"
#include "scheduler/scheduler.h"
#include "scheduler/tenancy.h"
#include "scheduler/turns.h"

namespace roost::scheduler {
namespace {

using protocol::Obstacle;

/// A smaller group would not use its ranks often enough to be worth their memory.
constexpr std::uint64_t jobs_worth_keeping_ranks_for = 8;

}  // namespace

Offer Scheduler::offer(std::size_t slot, Time now) const {
  const Ledger::Node& node = ledger_.node(site_->slots()[slot].node);
  return {*site_, slot, ledger_.slot(slot).free, node.free, now, node.cards, &node.outside};
}

double Scheduler::room_under(const Claim& claim, JobId job) const {
  double room = claim.cap.limit() - ledger_.claimed(claim.key);
  if (reservation_ && reservation_->terms().job == job) return room;
  if (reservation_ && reservation_->terms().needs) {
    const std::vector<Claim>& reserved = reservation_->terms().needs->claims;
    if (const auto same = std::ranges::find(reserved, claim.key, &Claim::key); same != reserved.end())
      room -= same->amount;
  }
  const auto awaited = awaited_caps_.find(claim.key);
  return awaited != awaited_caps_.end() && awaited->second != job ? 0 : room;
}

const Claim* Scheduler::exceeded_cap(const Group& group, JobId job) const {
  for (const Claim& claim : group.needs->claims) {
    if (claim.amount > room_under(claim, job)) return &claim;
  }
  return nullptr;
}

bool Scheduler::is_at_machine_cap(const Needs& needs, std::size_t slot) const {
  return needs.per_machine && ranks_allowed(needs, ledger_, site_->slots()[slot].node) == 0;
}

bool Scheduler::could_ever_run(const Group& group, Time now) const {
  std::optional<bool>& known = group.findings.could_ever_run;
  if (!known) known = scheduler::could_ever_run(*group.needs, *site_, now);
  return *known;
}

bool Scheduler::could_run_in_lab(const Group& group, Time now) const {
  if (!could_ever_run(group, now)) return false;
  std::optional<bool>& known = group.findings.fits_idle_lab;
  if (!known) known = !group.needs->may_overflow || fits_idle_lab(*group.needs, *site_, now);
  return *known;
}

std::optional<Refusal> Scheduler::lack_of_time(const Group& group, std::size_t slot, Time now) const {
  const protocol::Tenancy* tenancy = site_->tenancy_of(slot);
  if (tenancy == nullptr) return std::nullopt;
  return match_likely_time(*group.needs, estimate_for(group, accounts_), *tenancy, now);
}

std::optional<Refusal> Scheduler::yield_to_others(const Group& group, JobId job, const Offer& offer,
                                                  std::span<const Seat> earlier_ranks) const {
  const Needs& needs = *group.needs;
  if (reservation_ && reservation_->covers(offer.slot) && reservation_->is_foreseen() &&
      reservation_->terms().job != job) {
    const bool is_gone_in_time =
        !needs.is_nice &&
        reservation_->leaves_time_for(estimate_for(group, accounts_), *site_, ledger_, offer.now);
    if (!is_gone_in_time &&
        !reservation_->leaves_room_for(*site_, ledger_, {offer.slot, booking(needs, offer)}, earlier_ranks,
                                       offer.now)) {
      return Refusal{needs.is_nice ? Obstacle::WANTED_BY_OTHERS : Obstacle::RESERVED};
    }
  }
  if (!needs.is_nice) return std::nullopt;
  std::optional<Refusal> refusal;
  classad::count_steps(line_.groups());
  const classad::Tally tally;
  line_.for_each_group([&](const Group& other) {
    if (!refusal && tally.steps() > steps_per_search)
      refusal = Refusal{Obstacle::WANTED_BY_OTHERS};  // For now.
    if (refusal || other.needs->is_nice || other.needs->is_slotless || other.needs->not_before > offer.now)
      return;
    for (std::size_t resource = 0; resource < needs.request.size() && !refusal; ++resource) {
      const bool is_contested =
          needs.request[resource] > 0 && other.needs->request[resource] > offer.free[resource];
      if (is_contested && could_ever_run(other, offer.now) &&
          exceeded_cap(other, other.first().job) == nullptr &&
          !match(*other.needs, Offer::idle(*site_, offer.slot, offer.now))) {
        refusal = Refusal{Obstacle::WANTED_BY_OTHERS, resource};
      }
    }
  });
  return refusal;
}

std::optional<Refusal> Scheduler::refusal_on(const Group& group, JobId job, std::size_t slot,
                                             Time now) const {
  const Needs& needs = *group.needs;
  const Offer offered = offer(slot, now);
  if (auto refusal = match(needs, offered)) return refusal;
  if (is_at_machine_cap(needs, slot)) return Refusal{Obstacle::JOBS_PER_MACHINE, 0, 1, *needs.per_machine};
  if (auto refusal = lack_of_time(group, slot, now)) return refusal;
  return yield_to_others(group, job, offered);
}

Ranks Scheduler::ranks_on(const Group& group, const Offer& offer) const {
  if (group.size < jobs_worth_keeping_ranks_for) return ranks(*group.needs, offer);
  group.findings.ranks.resize(site_->slots().size());
  auto& [version, known] = group.findings.ranks[offer.slot];
  if (std::exchange(version, ledger_.slot(offer.slot).version) != ledger_.slot(offer.slot).version)
    known = ranks(*group.needs, offer);
  return known;
}

Drawbacks Scheduler::drawbacks_of(const Group& group, const Offer& offer) const {
  const Needs& needs = *group.needs;
  Drawbacks found = site_->policy().first_fit() ? Drawbacks{} : drawbacks(needs, *site_, ledger_, offer.slot);
  found.is_allocation = site_->tenancy_of(offer.slot) != nullptr;
  if (needs.is_ranked)
    std::ranges::transform(ranks_on(group, offer), found.negated_ranks.begin(), std::negate{});
  return found;
}

Scheduler::Choice Scheduler::choose(const Group& group, JobId job, Time now) const {
  if (group.needs->is_slotless) return {{Seat{.booked = {group.needs->request}}}};
  return group.needs->is_gang() ? choose_seats(group, job, now) : choose_slot(group, job, now);
}

Scheduler::Choice Scheduler::choose_slot(const Group& group, JobId job, Time now) const {
  const Needs& needs = *group.needs;
  Choice choice;
  std::optional<std::size_t> best;
  Drawbacks least;
  bool rests_on_estimate = false;  // That may change with no change of a slot.
  const auto is_reserved = [&](std::size_t slot) { return reservation_ && reservation_->covers(slot); };
  const auto consider = [&](std::size_t slot) {
    classad::count_steps(1);
    const Offer offered = offer(slot, now);
    if (offered.free[cpus] == 0 || (!needs.request_varies && offered.free[cpus] < needs.request[cpus]))
      return;
    if (match_amounts(needs, offered)) return;
    const Drawbacks found = drawbacks_of(group, offered);
    // Expressions are evaluated only for a slot that would win.
    if (best && std::tie(least, *best) <= std::tie(found, slot)) return;
    // In a full pool, most groups get no further than the reservation, which is the cheaper to ask.
    auto refusal =
        is_reserved(slot) && !needs.request_varies ? yield_to_others(group, job, offered) : std::nullopt;
    if (!refusal) refusal = refusal_on(group, job, slot, now);
    if (!refusal) {
      best = slot;
      least = found;
    } else if (refusal->kind == Obstacle::RESERVED || refusal->kind == Obstacle::WANTED_BY_OTHERS) {
      choice.yielded = refusal;
    } else if (refusal->kind == Obstacle::OUT_OF_TIME) {
      rests_on_estimate = true;
    }
  };

  Group::Findings& known = group.findings;
  const bool asks_reservation_again = reservation_ && known.was_kept_out;
  const Ledger::OpenSlots& open = ledger_.open_slots();
  const auto changed = known.refused_at ? ledger_.changed_since(*known.refused_at) : std::nullopt;
  if (changed && changed->size() < open.size()) {
    for (const std::size_t slot : *changed) consider(slot);
    for (const Place& place :
         asks_reservation_again ? reservation_->terms().places : std::span<const Place>{}) {
      for (const std::size_t slot : place.slots) consider(slot);
    }
  } else {
    // The tightest fits come first. Only a rank or a good mix can beat one that has no other drawback.
    const bool may_do_better = needs.is_ranked || needs.character;
    for (auto next = open.lower_bound({needs.request_varies ? 0 : needs.request[cpus], 0});
         next != open.end(); ++next) {
      const auto [free, slot] = *next;
      if (ledger_.slot(slot).version > known.refused_at || (asks_reservation_again && is_reserved(slot)))
        consider(slot);
      if (best && !may_do_better && least == Drawbacks{.cpus_free = free}) break;
    }
  }
  if (best) {
    choice.seats.push_back({best, booking(needs, offer(*best, now))});
  } else if (!rests_on_estimate && (!choice.yielded || choice.was_kept_out())) {
    known.refused_at = ledger_.version();
    known.was_kept_out = choice.was_kept_out();
  }
  return choice;
}

}  // namespace roost::scheduler
