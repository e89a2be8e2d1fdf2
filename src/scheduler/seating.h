#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/ledger.h"
#include "scheduler/match.h"

namespace roost::scheduler {

/// Seats the ranks of one job on one node, each in what the earlier ones have left. A lone job has one rank.
class Seating {
 public:
  static Seating idle(const Site& site, std::size_t node, Time now);
  static Seating present(const Site& site, const Ledger& ledger, std::size_t node, Time now);
  /// Outsiders are taken to stay.
  static Seating future(const Site& site, const Ledger& ledger, Room room, Time now);

  Room& room() { return room_; }
  std::span<const Seat> seats() const { return seats_; }
  std::vector<Seat> take_seats() { return std::move(seats_); }

  Offer offer(std::size_t slot) const;
  /// The part of `fits` that evaluates no expression.
  bool may_fit(const Needs& needs, std::size_t slot) const;
  bool fits(const Needs& needs, std::size_t slot) const;
  std::optional<std::size_t> first_fit(const Needs& needs) const;
  /// It must fit.
  void seat(const Needs& needs, std::size_t slot);
  /// How many more ranks fit, up to `most`. That uses the seating up.
  std::size_t count(const Needs& needs, std::size_t most);

 private:
  Seating(const Site& site, Room room, Time now, const Outside* outside, bool is_in_the_future)
      : site_{site},
        room_{std::move(room)},
        now_{now},
        outside_{outside},
        is_in_the_future_{is_in_the_future} {}

  const Site& site_;
  Room room_;
  Time now_;
  const Outside* outside_;
  bool is_in_the_future_;
  std::vector<Seat> seats_;
  std::int64_t own_cpus_ = 0;
};

/// How many of its ranks the job may have on a node that is idle, and on one as it is now.
std::size_t ranks_allowed(const Needs& needs);
std::size_t ranks_allowed(const Needs& needs, const Ledger& ledger, std::size_t node);

/// Whether the lab's own nodes, when idle, have a slot for each rank.
bool fits_idle_lab(const Needs& needs, const Site& site, Time now);
/// Whether they do, or one allocation or prospect does.
bool fits_idle_pool(const Needs& needs, const Site& site, Time now);
/// That, and neither its own text nor a cap rules it out.
bool could_ever_run(const Needs& needs, const Site& site, Time now);

}  // namespace roost::scheduler
