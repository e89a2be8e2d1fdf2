#include "scheduler/reservation.h"

#include <algorithm>
#include <utility>

namespace roost::scheduler {
namespace {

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
  void end(const Run& run) { room_.take(run.booked, -1); }

  /// Ends the runs that `will_end` picks until the job fits, and returns when that is.
  template <typename Pick>
  std::optional<Time> clear_for(const Needs& needs, Time bound, const Pick& will_end) {
    return clear_for(needs, ledger_.slot(slot_).endings, bound, will_end);
  }

  template <typename Pick>
  std::optional<Time> clear_for(const Needs& needs, const std::vector<Ledger::Ending>& endings, Time bound,
                                const Pick& will_end) {
    Time time = now_;
    for (auto next = endings.begin(); !takes(needs);) {
      if (next == endings.end() || next->by >= bound) return std::nullopt;
      for (const Time by = next->by; next != endings.end() && next->by == by; ++next) {
        const Run& run = ledger_.runs().at(next->job);
        if (!will_end(run)) continue;
        end(run);
        time = std::max(time, by);
      }
    }
    return time;
  }

 private:
  bool takes(const Needs& needs) const {
    const Site::Slot& layout = site_.slots()[slot_];
    return (layout.description.is_partitionable() || room_.in_slot == layout.total) &&
           !match(needs, future_offer(site_, ledger_, slot_, room_, now_));
  }

  const Site& site_;
  const Ledger& ledger_;
  std::size_t slot_;
  Time now_;
  Room room_;
};

/// When the job could start if each run took its likely time, or having outlasted that, as long again as it
/// has run.
Time likely_start(const Needs& needs, const Site& site, const Ledger& ledger, std::size_t slot, Time now) {
  std::vector<Ledger::Ending> endings = ledger.slot(slot).endings;
  for (Ledger::Ending& ending : endings) {
    const Run& run = ledger.runs().at(ending.job);
    const Time likely = run.started + run.likely_time;
    ending.by = std::min(ending.by, likely > now ? likely : now + (now - run.started));
  }
  std::ranges::sort(endings);
  return Timeline{site, ledger, slot, now}
      .clear_for(needs, endings, Time::max(), [](const Run&) { return true; })
      .value_or(now);
}

}  // namespace

std::optional<Time> earliest_start(const Needs& needs, const Site& site, const Ledger& ledger,
                                   std::size_t slot, Time now, Time bound) {
  const std::vector<Ledger::Ending>& endings = ledger.slot(slot).endings;
  if (!endings.empty() && endings.front().by >= bound) return std::nullopt;
  if (match_amounts(needs, Offer::idle(site, slot, now))) return std::nullopt;
  return Timeline{site, ledger, slot, now}.clear_for(needs, bound, [](const Run&) { return true; });
}

bool Reservation::update(const Site& site, const Ledger& ledger, Time overdue_at, Time now) {
  const Needs& needs = *terms_.needs;
  likely_start_.reset();
  const std::tuple grounds{terms_.needs, ledger.slot(terms_.slot).version, overdue_at};
  if (std::exchange(grounds_, grounds) == grounds && start_ > now && !needs.reads_clock) return true;

  const auto came_first = [&](const Run& run) { return run.started <= terms_.since; };

  Timeline without_latecomers{site, ledger, terms_.slot, now};
  for (const Ledger::Ending& ending : ledger.slot(terms_.slot).endings) {
    if (const Run& run = ledger.runs().at(ending.job); !came_first(run)) without_latecomers.end(run);
  }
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
      timeline.clear_for(needs, Time::max(), [&](const Run& run) { return run.started <= deadline_; });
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
  if (!likely_start_) likely_start_ = likely_start(*terms_.needs, site, ledger, terms_.slot, now);
  return now + estimate.likely <= *likely_start_;
}

}  // namespace roost::scheduler
