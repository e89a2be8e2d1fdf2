#include "scheduler/timeline.h"

#include <algorithm>
#include <queue>
#include <tuple>

namespace roost::scheduler {
namespace {

Room unbooked_room(const Ledger& ledger, Slots slots) {
  const Ledger::Node& node = ledger.node(slots.node);
  Room room{slots, {}, node.free, node.cards};
  for (const std::size_t slot : slots) room.in_slots.push_back(ledger.slot(slot).unbooked);
  return room;
}

bool stays_full(const Ledger& ledger, Slots slots, Time until) {
  for (const std::size_t slot : slots) {
    const Ledger::Slot& state = ledger.slot(slot);
    if (state.unbooked[cpus] > 0 || (!state.endings.empty() && state.endings.front().by < until))
      return false;
  }
  return true;
}

std::vector<Place> soonest_slot(const Needs& needs, const Site& site, const Ledger& ledger, Time now) {
  std::vector<Place> best;
  Time soonest = Time::max();
  for (std::size_t slot = 0; slot < site.lab_slots(); ++slot) {
    const std::vector<Ledger::Ending>& endings = ledger.slot(slot).endings;
    if (!endings.empty() && endings.front().by >= soonest) continue;
    if (match_amounts(needs, Offer::idle(site, slot, now))) continue;
    const Slots alone = site.only(slot);
    const auto start = Timeline{site, ledger, alone, now}.clear_for(needs, 1, Time::max(), soonest);
    if (!start || *start >= soonest || ranks_allowed(needs, ledger, alone.node) == 0) continue;
    best = {Place{alone}};
    soonest = *start;
  }
  return best;
}

struct NodeSeats {
  std::size_t node;
  /// Of its seats, in order.
  std::vector<Time> times;
};

/// By `start` there may be more seats than ranks. The gang then takes those that come last, which leaves to
/// other jobs what is free before it can be used.
std::vector<Place> pick_places(std::vector<NodeSeats> candidates, std::size_t ranks, Time start,
                               const Site& site) {
  for (NodeSeats& each : candidates) std::erase_if(each.times, [&](Time time) { return time > start; });
  std::erase_if(candidates, [](const NodeSeats& each) { return each.times.empty(); });
  std::ranges::stable_sort(candidates, std::greater{}, [](const NodeSeats& each) {
    return std::pair{each.times.back(), each.times.size()};
  });
  std::vector<Place> places;
  for (auto next = candidates.begin(); ranks > 0; ++next) {
    places.push_back({site.slots_of(next->node), std::min(ranks, next->times.size())});
    ranks -= places.back().ranks;
  }
  std::ranges::sort(places, {}, [](const Place& place) { return place.slots.node; });
  return places;
}

}  // namespace

Timeline::Timeline(const Site& site, const Ledger& ledger, Slots slots, Time now)
    : ledger_{ledger}, now_{now}, seating_{Seating::future(site, ledger, unbooked_room(ledger, slots), now)} {
  if (slots.size() == 1) {
    endings_ = ledger.slot(slots.first).endings;
    return;
  }
  for (const std::size_t slot : slots)
    merged_.insert(merged_.end(), ledger.slot(slot).endings.begin(), ledger.slot(slot).endings.end());
  std::ranges::sort(merged_, {}, &Ledger::Ending::order);
  endings_ = merged_;
}

void Timeline::end(const Ledger::Ending& run) {
  Room& room = seating_.room();
  if (!run.plain_booking) return room.take(run.slot, ledger_.runs().at(run.job).seats[run.rank].booked, -1);
  Amounts& in_slot = room.in_slot(run.slot);
  for (std::size_t resource = 0; const std::int64_t amount : *run.plain_booking) {
    in_slot[resource] += amount;
    room.on_node[resource++] += amount;
  }
}

std::vector<Time> Timeline::seat_times(const Needs& needs, std::size_t ranks, Time started_by, Time bound) {
  std::vector<Time> times;
  Time time = now_;
  for (auto next = endings_.begin();;) {
    while (const auto slot = seating_.first_fit(needs)) {
      times.push_back(time);
      if (times.size() == ranks) return times;
      seating_.seat(needs, *slot);
    }
    while (next != endings_.end() && next->started > started_by) ++next;
    if (next == endings_.end() || next->by >= bound) return times;
    time = std::max(time, next->by);
    for (const Time by = next->by; next != endings_.end() && next->by == by; ++next) {
      if (next->started <= started_by) end(*next);
    }
  }
}

std::optional<Time> Timeline::clear_for(const Needs& needs, std::size_t ranks, Time started_by, Time bound) {
  const std::vector<Time> times = seat_times(needs, ranks, started_by, bound);
  return times.size() == ranks ? std::optional{times.back()} : std::nullopt;
}

std::vector<Place> soonest_places(const Needs& needs, const Site& site, const Ledger& ledger, Time now) {
  if (!needs.is_gang()) return soonest_slot(needs, site, ledger, now);
  return soonest_places(needs, site, ledger, now, Time::max(), [](std::size_t) { return Time::max(); });
}

std::vector<Place> soonest_places(const Needs& needs, const Site& site, const Ledger& ledger, Time now,
                                  Time bound, const std::function<Time(std::size_t)>& started_by) {
  std::vector<NodeSeats> candidates;
  std::priority_queue<Time> soonest;  // One for each rank.
  for (std::size_t node = 0; node < site.lab_nodes(); ++node) {
    const Slots slots = site.slots_of(node);
    const Time latest_start = started_by(node);
    if (stays_full(ledger, slots, latest_start == Time::min() ? now : bound)) continue;
    const std::size_t most = ranks_allowed(needs, ledger, node);
    if (most == 0 || !Seating::idle(site, node, now).first_fit(needs)) continue;
    candidates.push_back(
        {node, Timeline{site, ledger, slots, now}.seat_times(needs, most, latest_start, bound)});
    for (const Time time : candidates.back().times) {
      soonest.push(time);
      if (soonest.size() > needs.gang.size) soonest.pop();
    }
    if (soonest.size() == needs.gang.size) bound = soonest.top() + Duration{1};
  }
  if (soonest.size() < needs.gang.size) return {};
  return pick_places(std::move(candidates), needs.gang.size, soonest.top(), site);
}

}  // namespace roost::scheduler
