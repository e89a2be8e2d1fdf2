#include "scheduler/reservation.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace roost::scheduler {
namespace {

using Ending = Ledger::Ending;

/// Outsiders are taken to stay.
Offer future_offer(const Site& site, const Ledger& ledger, std::size_t slot, const Room& room, Time now) {
  return {
      site, slot, room.in_slot, room.on_node, now, room.cards, &ledger.node(site.slots()[slot].node).outside,
      true};
}

/// A slot as its runs end, one after another.
class Timeline {
 public:
  Timeline(const Site& site, const Ledger& ledger, std::size_t slot, Time now)
      : site_{site}, ledger_{ledger}, slot_{slot}, now_{now} {
    const Ledger::Node& node = ledger.node(site.slots()[slot].node);
    room_ = {ledger.slot(slot).unbooked, node.free, node.cards};
  }

  const Room& room() const { return room_; }

  void end(const Ending& run) {
    if (!run.plain_booking) return room_.take(ledger_.runs().at(run.job).booked, -1);
    for (std::size_t resource = 0; const std::int64_t amount : *run.plain_booking) {
      room_.in_slot[resource] += amount;
      room_.on_node[resource++] += amount;
    }
  }

  template <typename Pick>
  void end_all(const Pick& will_end) {
    for (const Ending& run : ledger_.slot(slot_).endings) {
      if (will_end(run)) end(run);
    }
  }

  /// Ends the runs that `will_end` picks until the job fits, and returns when that is.
  template <typename Pick>
  std::optional<Time> clear_for(const Needs& needs, Time bound, const Pick& will_end) {
    const std::vector<Ending>& endings = ledger_.slot(slot_).endings;
    Time time = now_;
    for (auto next = endings.begin(); !takes(needs);) {
      if (next == endings.end() || next->by >= bound) return std::nullopt;
      for (const Time by = next->by; next != endings.end() && next->by == by; ++next) {
        if (!will_end(*next)) continue;
        end(*next);
        time = std::max(time, by);
      }
    }
    return time;
  }

  bool takes(const Needs& needs) const {
    if (!needs.request_varies && room_.in_slot[cpus] < needs.request[cpus]) return false;
    const Site::Slot& layout = site_.slots()[slot_];
    return (layout.description.is_partitionable() || room_.in_slot == layout.total) &&
           !match(needs, future_offer(site_, ledger_, slot_, room_, now_));
  }

 private:
  const Site& site_;
  const Ledger& ledger_;
  std::size_t slot_;
  Time now_;
  Room room_;
};

/// A run that has outlasted its likely time is taken to need as long again.
Time likely_end(const Ending& run, Time now) {
  return std::min(run.by, run.likely > now ? run.likely : now + (now - run.started));
}

}  // namespace

std::optional<Time> earliest_start(const Needs& needs, const Site& site, const Ledger& ledger,
                                   std::size_t slot, Time now, Time bound) {
  const std::vector<Ending>& endings = ledger.slot(slot).endings;
  if (!endings.empty() && endings.front().by >= bound) return std::nullopt;
  if (match_amounts(needs, Offer::idle(site, slot, now))) return std::nullopt;
  return Timeline{site, ledger, slot, now}.clear_for(needs, bound, [](const Ending&) { return true; });
}

bool Reservation::update(const Site& site, const Ledger& ledger, Time overdue_at, Time now) {
  const Needs& needs = *terms_.needs;
  likely_waits_until_ = now;
  likely_started_by_ = Time::max();
  const std::tuple grounds{terms_.needs, ledger.slot(terms_.slot).version, overdue_at};
  if (std::exchange(grounds_, grounds) == grounds && start_ > now && !needs.reads_clock) return true;

  const auto came_first = [&](const Ending& run) { return run.started <= terms_.since; };

  Timeline without_latecomers{site, ledger, terms_.slot, now};
  without_latecomers.end_all(std::not_fn(came_first));
  if (const auto cleared = without_latecomers.clear_for(needs, Time::max(), came_first); cleared > now) {
    terms_.promised = std::max(terms_.promised, *cleared);
  }
  // Most jobs end long before their limits, so some risk pays. It is in proportion to the wait that was
  // promised.
  const Time with_slack = terms_.promised + (terms_.promised - terms_.since);
  deadline_ = std::clamp(overdue_at, terms_.promised, with_slack);

  // Runs that started after the deadline were let in as leaving room for ever, and are held to that.
  Timeline timeline{site, ledger, terms_.slot, now};
  const auto start =
      timeline.clear_for(needs, Time::max(), [&](const Ending& run) { return run.started <= deadline_; });
  if (!start) return false;
  start_ = *start;
  room_at_start_ = timeline.room();
  return true;
}

bool Reservation::leaves_room_for(const Site& site, const Ledger& ledger, const Booking& taken,
                                  Time now) const {
  if (!terms_.needs->request_varies &&
      free_at_start()[cpus] - taken.amounts[cpus] < terms_.needs->request[cpus])
    return false;
  Room room = room_at_start_;
  room.take(taken);
  return !match(*terms_.needs, future_offer(site, ledger, terms_.slot, room, now));
}

bool Reservation::leaves_time_for(const Estimate& estimate, const Site& site, const Ledger& ledger,
                                  Time now) const {
  if (estimate.at_most <= window(now)) return true;
  if (now + estimate.at_most > deadline_) return false;
  const Time gone = now + estimate.likely;
  if (gone > likely_waits_until_ && gone < likely_started_by_) {
    Timeline timeline{site, ledger, terms_.slot, now};
    timeline.end_all([&](const Ending& run) { return likely_end(run, now) < gone; });
    (timeline.takes(*terms_.needs) ? likely_started_by_ : likely_waits_until_) = gone;
  }
  return gone <= likely_waits_until_;
}

}  // namespace roost::scheduler
