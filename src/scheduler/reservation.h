#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/run_times.h"
#include "scheduler/timeline.h"

namespace roost::scheduler {

/// The room that is being cleared for one job: a slot, or for a gang a part of several nodes.
///
/// A later job may start there if it leaves enough, or if it should be gone in time. Estimates can be wrong,
/// so the second way closes at a deadline that only the runs from before the reservation can move. The job
/// then waits, at worst, for those and for one later run in each place.
class Reservation {
 public:
  struct Terms {
    JobId job;
    std::shared_ptr<const Needs> needs;
    /// In the order of their nodes.
    std::vector<Place> places;
    Time since;
    /// The latest that the runs from before it have been expected to clear the way.
    Time promised;
  };
  explicit Reservation(Terms terms) : terms_{std::move(terms)} {}

  const Terms& terms() const { return terms_; }
  void renew(std::shared_ptr<const Needs> needs) { terms_.needs = std::move(needs); }
  /// One that was restored is not, until it has been updated.
  bool is_foreseen() const { return !outlooks_.empty(); }
  /// How many its places are for.
  std::size_t ranks() const;
  /// Null if it has none there.
  const Place* place_on(std::size_t node) const;
  bool covers(std::size_t slot) const { return place_of(slot) != terms_.places.size(); }
  /// When the runs in its places should have made room.
  Time start() const { return start_; }
  /// When the first of those should end.
  std::optional<Time> next_ending() const { return next_ending_; }

  /// Looks at the places' runs anew. `overdue_at` is when the job will have waited too long to take risks
  /// with. Returns false if the job would not fit however many of them ended.
  bool update(const Site& site, const Ledger& ledger, Time overdue_at, Time now);
  /// Trades the last of a gang's places to be cleared for room that has come free, if it then starts sooner.
  /// Room that is only expected would not do: on wrong estimates, the gang could chase that for ever.
  /// Returns the places that it had, or none if it keeps them. It must then be updated.
  std::vector<Place> gather(const Site& site, const Ledger& ledger, Time now);

  /// Whether the job could still start on time beside one that takes this seat, which it covers, and has
  /// those others on the node.
  bool leaves_room_for(const Site& site, const Ledger& ledger, const Seat& seat, std::span<const Seat> others,
                       Time now) const;
  bool leaves_time_for(const Estimate& estimate, const Site& site, const Ledger& ledger, Time now) const;
  /// The longest limit with which a job is let in whatever it takes.
  Duration window(Time now) const { return std::min(start_, deadline_) - now; }
  /// What the job should leave of a slot that it covers.
  Amounts spare_at_start(const Site& site, const Ledger& ledger, std::size_t slot, Time now) const;

 private:
  /// What is known of one place. It is worked out again only when that has changed.
  struct Outlook {
    std::uint64_t version = 0;
    std::optional<Time> cleared, next_ending;
    mutable std::optional<Room> room_at_start;
  };

  /// Its index, or the number of places.
  std::size_t place_of(std::size_t slot) const;
  void renew_promise(const Site& site, const Ledger& ledger, Time now);
  const Room& room_at_start(const Site& site, const Ledger& ledger, std::size_t place, Time now) const;
  bool has_seat_to_add(const Site& site, const Ledger& ledger, std::size_t slot) const;

  Terms terms_;
  /// The needs that the outlooks are for.
  std::shared_ptr<const Needs> foreseen_;
  std::vector<Outlook> outlooks_;
  Time start_, deadline_;
  std::optional<Time> next_ending_;
  /// Bounds on the job's likely start, which each question since the last update has narrowed.
  mutable Time likely_waits_until_, likely_started_by_;
  /// The ledger's version.
  std::uint64_t gathered_at_ = 0;
};

}  // namespace roost::scheduler
