#include "scheduler/reservation.h"

#include <algorithm>
#include <utility>

namespace roost::scheduler {
namespace {

using Ending = Ledger::Ending;

/// A run that has outlasted its likely time is taken to need as long again.
Time likely_end(const Ending& run, Time now) {
  return std::min(run.by, run.likely > now ? run.likely : now + (now - run.started));
}

std::optional<Time> first_ending(const Ledger& ledger, Slots slots) {
  std::optional<Time> first;
  for (const std::size_t slot : slots) {
    if (const auto& endings = ledger.slot(slot).endings; !endings.empty())
      first = sooner(first, endings.front().by);
  }
  return first;
}

}  // namespace

std::size_t Reservation::ranks() const {
  std::size_t sum = 0;
  for (const Place& place : terms_.places) sum += place.ranks;
  return sum;
}

const Place* Reservation::place_on(std::size_t node) const {
  const auto found =
      std::ranges::lower_bound(terms_.places, node, {}, [](const Place& place) { return place.slots.node; });
  return found != terms_.places.end() && found->slots.node == node ? &*found : nullptr;
}

std::size_t Reservation::place_of(std::size_t slot) const {
  const std::vector<Place>& places = terms_.places;
  const auto found =
      std::ranges::upper_bound(places, slot, {}, [](const Place& place) { return place.slots.past_last; });
  return found != places.end() && found->slots.contains(slot) ? found - places.begin() : places.size();
}

/// Starts the outlooks of the places that have changed afresh.
void Reservation::renew_promise(const Site& site, const Ledger& ledger, Time now) {
  const Needs& needs = *terms_.needs;
  if (std::exchange(foreseen_, terms_.needs) != terms_.needs || needs.reads_clock) outlooks_.clear();
  outlooks_.resize(terms_.places.size());
  for (std::size_t at = 0; at < outlooks_.size(); ++at) {
    const auto [slots, ranks] = terms_.places[at];
    const std::uint64_t version = ledger.slot(slots.first).version;
    if (outlooks_[at].version == version) continue;
    outlooks_[at] = {.version = version, .next_ending = first_ending(ledger, slots)};
    Timeline without_latecomers{site, ledger, slots, now};
    without_latecomers.end_all([&](const Ending& run) { return run.started > terms_.since; });
    if (const auto cleared = without_latecomers.clear_for(needs, ranks, terms_.since); cleared > now)
      terms_.promised = std::max(terms_.promised, *cleared);
  }
}

bool Reservation::update(const Site& site, const Ledger& ledger, Time overdue_at, Time now) {
  likely_waits_until_ = now;
  likely_started_by_ = Time::max();
  renew_promise(site, ledger, now);
  // Most jobs end long before their limits, so some risk pays. It is in proportion to the wait that was
  // promised.
  const Time with_slack = terms_.promised + (terms_.promised - terms_.since);
  const Time deadline = std::clamp(overdue_at, terms_.promised, with_slack);
  const bool has_new_deadline = std::exchange(deadline_, deadline) != deadline;

  Time start = now;
  next_ending_.reset();
  for (std::size_t at = 0; at < outlooks_.size(); ++at) {
    const auto [slots, ranks] = terms_.places[at];
    Outlook& outlook = outlooks_[at];
    if (ranks > ranks_allowed(*terms_.needs, ledger, slots.node)) return false;
    // Runs that started after the deadline were let in as leaving room for ever, and are held to that.
    if (!outlook.cleared || has_new_deadline)
      outlook.cleared = Timeline{site, ledger, slots, now}.clear_for(*terms_.needs, ranks, deadline_);
    if (!outlook.cleared) return false;
    start = std::max(start, *outlook.cleared);
    next_ending_ = sooner(next_ending_, outlook.next_ending);
  }
  if (std::exchange(start_, start) != start || has_new_deadline) {
    for (const Outlook& outlook : outlooks_) outlook.room_at_start.reset();
  }
  return true;
}

/// Going by its cores alone.
bool Reservation::has_seat_to_add(const Site& site, const Ledger& ledger, std::size_t slot) const {
  const Needs& needs = *terms_.needs;
  const std::size_t node = site.slots()[slot].node;
  const Place* place = place_on(node);
  const std::size_t ranks = 1 + (place == nullptr ? 0 : place->ranks);
  const std::int64_t each = needs.request_varies ? 1 : needs.request[cpus];
  return node < site.lab_nodes() && ranks <= ranks_allowed(needs) && ledger.slot(slot).free[cpus] >= each &&
         ledger.node(node).free[cpus] / each >= static_cast<std::int64_t>(ranks);
}

std::vector<Place> Reservation::gather(const Site& site, const Ledger& ledger, Time now) {
  if (!terms_.needs->is_gang() || start_ <= now) return {};
  const auto changed = ledger.changed_since(std::exchange(gathered_at_, ledger.version()));
  const auto may_help = [&](std::size_t slot) { return has_seat_to_add(site, ledger, slot); };
  if (changed && std::ranges::none_of(*changed, may_help)) return {};
  std::vector<Place> sooner = soonest_places(*terms_.needs, site, ledger, now, start_, [&](std::size_t node) {
    return place_on(node) != nullptr ? deadline_ : Time::min();
  });
  if (sooner.empty()) return {};
  outlooks_.clear();
  return std::exchange(terms_.places, std::move(sooner));
}

const Room& Reservation::room_at_start(const Site& site, const Ledger& ledger, std::size_t place,
                                       Time now) const {
  std::optional<Room>& known = outlooks_[place].room_at_start;
  if (known) return *known;
  Timeline timeline{site, ledger, terms_.places[place].slots, now};
  timeline.end_all([&](const Ending& run) { return run.by <= start_ && run.started <= deadline_; });
  return known.emplace(timeline.take_room());
}

bool Reservation::leaves_room_for(const Site& site, const Ledger& ledger, const Seat& seat,
                                  std::span<const Seat> others, Time now) const {
  const Needs& needs = *terms_.needs;
  const std::size_t place = place_of(seat.slot.value());
  const std::size_t ranks = terms_.places[place].ranks;
  const Room& at_start = room_at_start(site, ledger, place, now);
  std::int64_t cpus_left = -seat.booked.amounts[cpus];
  for (const Amounts& in_slot : at_start.in_slots) cpus_left += std::max<std::int64_t>(in_slot[cpus], 0);
  if (!needs.request_varies && cpus_left < needs.request[cpus] * static_cast<std::int64_t>(ranks))
    return false;

  Room room = at_start;
  room.take(*seat.slot, seat.booked);
  for (const Seat& other : others) {
    if (room.slots.contains(other.slot.value())) room.take(*other.slot, other.booked);
  }
  return Seating::future(site, ledger, std::move(room), now).count(needs, ranks) == ranks;
}

bool Reservation::leaves_time_for(const Estimate& estimate, const Site& site, const Ledger& ledger,
                                  Time now) const {
  if (estimate.at_most <= window(now)) return true;
  if (now + estimate.at_most > deadline_) return false;
  const Time gone = now + estimate.likely;
  const auto is_clear_sooner = [&](const Place& place) {
    Timeline timeline{site, ledger, place.slots, now};
    timeline.end_all([&](const Ending& run) { return likely_end(run, now) < gone; });
    return timeline.takes(*terms_.needs, place.ranks);
  };
  if (gone > likely_waits_until_ && gone < likely_started_by_)
    (std::ranges::all_of(terms_.places, is_clear_sooner) ? likely_started_by_ : likely_waits_until_) = gone;
  return gone <= likely_waits_until_;
}

Amounts Reservation::spare_at_start(const Site& site, const Ledger& ledger, std::size_t slot,
                                    Time now) const {
  const std::size_t place = place_of(slot);
  Amounts spare = room_at_start(site, ledger, place, now).in_slot(slot);
  add(spare, terms_.needs->request, -static_cast<std::int64_t>(terms_.places[place].ranks));
  return spare;
}

}  // namespace roost::scheduler
