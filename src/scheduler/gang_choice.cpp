// Whether a gang may start now, and on which slots.
#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>

#include "classad/effort.h"
#include "scheduler/scheduler.h"

namespace roost::scheduler {
namespace {

/// A node that may take some of the gang. Expressions are evaluated only once it seems the best.
struct Candidate {
  std::size_t node;
  /// Those that may have room, best first.
  std::vector<std::pair<Drawbacks, std::size_t>> slots;
  /// Of the first that has a seat.
  Drawbacks drawbacks;
  /// How many ranks it takes: at most, until it has been tried.
  std::size_t ranks = 0;
  bool is_tried = false;
  std::vector<Seat> seats;
};

/// Only a stated rank counts for more than keeping the gang together.
bool is_worse(const Candidate& a, const Candidate& b) {
  return std::tie(a.drawbacks.negated_ranks, b.ranks, a.drawbacks, a.node) >
         std::tie(b.drawbacks.negated_ranks, a.ranks, b.drawbacks, b.node);
}

/// No more ranks than this fit, whatever the expressions say. Only the lab's slots count.
std::size_t seats_at_most(const Needs& needs, const Offer& offer) {
  classad::count_steps(1);
  if (offer.free[cpus] == 0 || offer.site.tenancy_of(offer.slot) != nullptr || match_amounts(needs, offer))
    return 0;
  if (!offer.site.slots()[offer.slot].description.is_partitionable()) return 1;
  std::int64_t most = offer.free[cpus];
  for (std::size_t resource = 0; !needs.request_varies && resource < needs.request.size(); ++resource) {
    if (needs.request[resource] > 0 && !(resource == gpus && needs.card_wish.shares()))
      most = std::min(most, offer.free[resource] / needs.request[resource]);
  }
  return std::min(static_cast<std::size_t>(most), ranks_allowed(needs));
}

}  // namespace

Scheduler::Choice Scheduler::seats_on(const Group& group, JobId job, std::span<const std::size_t> slots,
                                      std::size_t most, Time now) const {
  const Needs& needs = *group.needs;
  Seating seating = Seating::present(*site_, ledger_, site_->slots()[slots.front()].node, now);
  Choice choice;
  const auto must_yield = [&](std::size_t slot) {
    const auto refusal = yield_to_others(group, job, seating.offer(slot), seating.seats());
    if (refusal) choice.yielded = refusal;
    return refusal.has_value();
  };
  // The reservation is the cheaper to ask, but it has to know what would be taken.
  const auto has_seat = [&](std::size_t slot) {
    if (needs.request_varies) return seating.fits(needs, slot) && !must_yield(slot);
    return seating.may_fit(needs, slot) && !must_yield(slot) && seating.fits(needs, slot);
  };
  for (const std::size_t slot : slots) {
    while (seating.seats().size() < most && has_seat(slot)) seating.seat(needs, slot);
  }
  choice.seats = seating.take_seats();
  return choice;
}

/// A gang that was refused is tried again only when the slots that have changed could make up the lack.
bool Scheduler::is_still_short(const Group& group, Time now) const {
  Group::Findings& known = group.findings;
  const auto changed = known.refused_at ? ledger_.changed_since(*known.refused_at) : std::nullopt;
  if (changed) {
    for (const std::size_t slot : *changed)
      known.seats_at_most += seats_at_most(*group.needs, offer(slot, now));
  }
  if (!changed || known.seats_at_most >= group.needs->gang.size) {
    known.seats_at_most = 0;
    for (const auto& [free, slot] : ledger_.open_slots()) {
      known.seats_at_most += seats_at_most(*group.needs, offer(slot, now));
      if (known.seats_at_most >= group.needs->gang.size) break;
    }
  }
  known.refused_at = ledger_.version();
  return known.seats_at_most < group.needs->gang.size;
}

Scheduler::Choice Scheduler::choose_seats(const Group& group, JobId job, Time now) const {
  Choice in_lab = choose_lab_seats(group, job, now);
  if (!in_lab.seats.empty() || !group.needs->may_overflow) return in_lab;
  Choice elsewhere = choose_allocation(group, job, now);
  return elsewhere.seats.empty() ? in_lab : elsewhere;
}

Scheduler::Choice Scheduler::choose_allocation(const Group& group, JobId job, Time now) const {
  const Needs& needs = *group.needs;
  for (const auto& [free, slot] : ledger_.open_slots()) {
    if (site_->tenancy_of(slot) == nullptr || lack_of_time(group, slot, now) ||
        ranks_allowed(needs, ledger_, site_->slots()[slot].node) < needs.gang.size)
      continue;
    Choice choice = seats_on(group, job, {&slot, 1}, needs.gang.size, now);
    if (choice.seats.size() == needs.gang.size) return choice;
  }
  return {};
}

Scheduler::Choice Scheduler::choose_lab_seats(const Group& group, JobId job, Time now) const {
  if (is_still_short(group, now)) return {};
  const Needs& needs = *group.needs;
  std::map<std::size_t, Candidate> by_node;
  for (const auto& [free, slot] : ledger_.open_slots()) {
    const Offer offered = offer(slot, now);
    const std::size_t ranks = seats_at_most(needs, offered), node = site_->slots()[slot].node;
    if (ranks == 0) continue;
    Candidate& candidate = by_node.try_emplace(node, Candidate{node}).first->second;
    candidate.slots.emplace_back(drawbacks_of(group, offered), slot);
    candidate.ranks += ranks;
  }
  std::vector<Candidate> heap;
  for (auto& [node, candidate] : by_node) {
    std::ranges::sort(candidate.slots);
    candidate.drawbacks = candidate.slots.front().first;
    candidate.ranks = std::min(candidate.ranks, ranks_allowed(needs, ledger_, node));
    if (candidate.ranks > 0) heap.push_back(std::move(candidate));
  }
  std::ranges::make_heap(heap, is_worse);

  Choice choice;
  const auto try_out = [&](Candidate& candidate) {
    std::vector<std::size_t> slots;
    slots.reserve(candidate.slots.size());
    for (const auto& [drawbacks, slot] : candidate.slots) slots.push_back(slot);
    Choice found = seats_on(group, job, slots, candidate.ranks, now);
    if (found.yielded) choice.yielded = found.yielded;
    candidate.seats = std::move(found.seats);
    candidate.ranks = candidate.seats.size();
    candidate.is_tried = true;
    if (candidate.ranks > 0)
      candidate.drawbacks =
          candidate.slots[std::ranges::find(slots, candidate.seats[0].slot) - slots.begin()].first;
  };
  while (!heap.empty() && choice.seats.size() < needs.gang.size) {
    // All that can take the rest are equally large.
    if (const std::size_t left = needs.gang.size - choice.seats.size(); heap.front().ranks > left) {
      for (Candidate& candidate : heap) candidate.ranks = std::min(candidate.ranks, left);
      std::ranges::make_heap(heap, is_worse);
    }
    std::ranges::pop_heap(heap, is_worse);
    Candidate& best = heap.back();
    if (!best.is_tried) {
      try_out(best);
      if (best.ranks > 0) {
        std::ranges::push_heap(heap, is_worse);
        continue;
      }
    }
    std::move(best.seats.begin(), best.seats.begin() + static_cast<std::ptrdiff_t>(best.ranks),
              std::back_inserter(choice.seats));
    heap.pop_back();
  }
  if (choice.seats.size() == needs.gang.size) return choice;
  // What it yields to may relent with no change of a slot.
  if (!choice.yielded) group.findings.seats_at_most = choice.seats.size();
  return {.yielded = choice.yielded};
}

}  // namespace roost::scheduler
