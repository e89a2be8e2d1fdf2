#include "scheduler/seating.h"

#include <algorithm>

namespace roost::scheduler {

Seating Seating::idle(const Site& site, std::size_t node, Time now) {
  const Site::Node& layout = site.nodes()[node];
  Room room{site.slots_of(node), {}, layout.total, std::vector<Part>(layout.cards.size())};
  for (const std::size_t slot : room.slots) room.in_slots.push_back(site.slots()[slot].total);
  return {site, std::move(room), now, nullptr, false};
}

Seating Seating::present(const Site& site, const Ledger& ledger, std::size_t node, Time now) {
  const Ledger::Node& state = ledger.node(node);
  Room room{site.slots_of(node), {}, state.free, state.cards};
  for (const std::size_t slot : room.slots) room.in_slots.push_back(ledger.slot(slot).free);
  return {site, std::move(room), now, &state.outside, false};
}

Seating Seating::future(const Site& site, const Ledger& ledger, Room room, Time now) {
  const Outside& outside = ledger.node(room.slots.node).outside;
  return {site, std::move(room), now, &outside, true};
}

Offer Seating::offer(std::size_t slot) const {
  return {site_,       slot,     room_.in_slot(slot), room_.on_node, now_,
          room_.cards, outside_, is_in_the_future_,   own_cpus_};
}

bool Seating::may_fit(const Needs& needs, std::size_t slot) const {
  const Amounts& free = room_.in_slot(slot);
  if (free[cpus] < (needs.request_varies ? 1 : needs.request[cpus])) return false;
  const Site::Slot& layout = site_.slots()[slot];
  if (!layout.description.is_partitionable() && free != layout.total) return false;
  // After a change of layout, each of a node's slots may seem to have what only one of them can get.
  const Amounts& taken = layout.description.is_partitionable() ? needs.request : layout.total;
  for (std::size_t resource = 0; !seats_.empty() && resource < taken.size(); ++resource) {
    if (resource != gpus && taken[resource] > std::max<std::int64_t>(room_.on_node[resource], 0))
      return false;
  }
  return !match_amounts(needs, offer(slot));
}

bool Seating::fits(const Needs& needs, std::size_t slot) const {
  return may_fit(needs, slot) && !match(needs, offer(slot));
}

std::optional<std::size_t> Seating::first_fit(const Needs& needs) const {
  for (const std::size_t slot : room_.slots) {
    if (fits(needs, slot)) return slot;
  }
  return std::nullopt;
}

void Seating::seat(const Needs& needs, std::size_t slot) {
  const Booking& booked = seats_.emplace_back(Seat{slot, booking(needs, offer(slot))}).booked;
  room_.take(slot, booked);
  own_cpus_ += booked.amounts[cpus];
}

std::size_t Seating::count(const Needs& needs, std::size_t most) {
  std::size_t found = 0;
  for (const std::size_t slot : room_.slots) {
    while (found < most && fits(needs, slot)) {
      if (++found < most) seat(needs, slot);
    }
  }
  return found;
}

std::size_t ranks_allowed(const Needs& needs) {
  const std::int64_t most = needs.gang.is_spread ? 1 : needs.gang.size;
  return static_cast<std::size_t>(std::min(most, needs.per_machine.value_or(most)));
}

std::size_t ranks_allowed(const Needs& needs, const Ledger& ledger, std::size_t node) {
  if (!needs.per_machine) return ranks_allowed(needs);
  const std::int64_t left = *needs.per_machine - ledger.seats_on_node(needs.origin.set, node);
  return std::min(ranks_allowed(needs), static_cast<std::size_t>(std::max<std::int64_t>(left, 0)));
}

bool fits_idle_lab(const Needs& needs, const Site& site, Time now) {
  if (!needs.is_gang()) {
    for (std::size_t slot = 0; slot < site.lab_slots(); ++slot) {
      if (!match(needs, Offer::idle(site, slot, now))) return true;
    }
    return false;
  }
  const std::size_t on_each = ranks_allowed(needs);
  std::size_t left = needs.gang.size;
  for (std::size_t node = 0; left > 0 && left <= on_each * (site.lab_nodes() - node); ++node)
    left -= Seating::idle(site, node, now).count(needs, std::min(on_each, left));
  return left == 0;
}

bool fits_idle_pool(const Needs& needs, const Site& site, Time now) {
  if (fits_idle_lab(needs, site, now)) return true;
  if (!needs.may_overflow) return false;
  for (std::size_t node = site.lab_nodes(); node < site.nodes().size(); ++node) {
    if (Seating::idle(site, node, now).count(needs, ranks_allowed(needs)) == needs.gang.size) return true;
  }
  return false;
}

bool could_ever_run(const Needs& needs, const Site& site, Time now) {
  const auto is_too_much = [](const Claim& claim) { return claim.amount > claim.cap.limit(); };
  if (needs.flaw || std::ranges::any_of(needs.claims, is_too_much)) return false;
  return needs.is_slotless || fits_idle_pool(needs, site, now);
}

}  // namespace roost::scheduler
