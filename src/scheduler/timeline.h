#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/seating.h"

// When and where the runs should have made room for a job.
namespace roost::scheduler {

/// Some slots of a node as their runs end, one after another. It answers one question.
class Timeline {
 public:
  Timeline(const Site& site, const Ledger& ledger, Slots slots, Time now);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  /// Comes before the question.
  template <typename Pick>
  void end_all(const Pick& will_end) {
    for (const Ledger::Ending& run : endings_) {
      if (will_end(run)) end(run);
    }
  }

  /// When each of up to `ranks` should have a seat. Only runs that started by `started_by`, and should be
  /// gone before `bound`, are taken to end.
  std::vector<Time> seat_times(const Needs& needs, std::size_t ranks, Time started_by, Time bound);
  /// When all of them should.
  std::optional<Time> clear_for(const Needs& needs, std::size_t ranks, Time started_by,
                                Time bound = Time::max());
  bool takes(const Needs& needs, std::size_t ranks) { return seating_.count(needs, ranks) == ranks; }
  Room take_room() { return std::move(seating_.room()); }

 private:
  void end(const Ledger::Ending& run);

  const Ledger& ledger_;
  Time now_;
  Seating seating_;
  /// Only for several slots.
  std::vector<Ledger::Ending> merged_;
  std::span<const Ledger::Ending> endings_;
};

/// Where some ranks are to go: one slot for a lone job, and for a gang whichever of a node's suit it.
struct Place {
  Slots slots;
  std::size_t ranks = 1;
};

/// These two give the places in the lab that should have room soonest, in the order of their nodes. None if
/// no ends would make room.
std::vector<Place> soonest_places(const Needs& needs, const Site& site, const Ledger& ledger, Time now);
/// For a gang, and before `bound`. Of a node's runs, those that started by `started_by(node)` are taken to
/// end.
std::vector<Place> soonest_places(const Needs& needs, const Site& site, const Ledger& ledger, Time now,
                                  Time bound, const std::function<Time(std::size_t)>& started_by);

}  // namespace roost::scheduler
