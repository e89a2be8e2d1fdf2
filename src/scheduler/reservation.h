#pragma once

#include <memory>
#include <optional>
#include <tuple>

#include "scheduler/ledger.h"
#include "scheduler/match.h"
#include "scheduler/run_times.h"

namespace roost::scheduler {

/// A slot that is being cleared for one job.
///
/// A later job may start there if it leaves enough, or if it should be gone in time. Estimates can be wrong,
/// so the second way closes at a deadline that only the runs from before the reservation can move. The job
/// then waits, at worst, for those and for one later run.
class Reservation {
 public:
  struct Terms {
    JobId job;
    std::shared_ptr<const Needs> needs;
    std::size_t slot;
    Time since;
    /// The latest that the runs from before it have been expected to clear the way.
    Time promised;
  };
  explicit Reservation(Terms terms) : terms_{std::move(terms)} {}

  const Terms& terms() const { return terms_; }
  void renew(std::shared_ptr<const Needs> needs) { terms_.needs = std::move(needs); }
  /// When the runs on the slot should have made room.
  Time start() const { return start_; }

  /// Looks at the slot's runs anew. `overdue_at` is when the job will have waited too long to take risks
  /// with. Returns false if the job would not fit however many of them ended.
  bool update(const Site& site, const Ledger& ledger, Time overdue_at, Time now);

  /// Whether the job could still start on time beside one that takes this much.
  bool leaves_room_for(const Site& site, const Ledger& ledger, const Booking& taken, Time now) const;
  bool leaves_time_for(const Estimate& estimate, const Site& site, const Ledger& ledger, Time now) const;
  /// The longest limit with which a job is let in whatever it takes.
  Duration window(Time now) const { return std::min(start_, deadline_) - now; }
  const Amounts& free_at_start() const { return room_at_start_.in_slot; }

 private:
  Terms terms_;
  /// What the last update went by: the job, the slot's version, and when the job is overdue.
  std::tuple<std::shared_ptr<const Needs>, std::uint64_t, Time> grounds_;
  Time start_, deadline_;
  /// Bounds on the job's likely start, which each question since the last update has narrowed.
  mutable Time likely_waits_until_, likely_started_by_;
  Room room_at_start_;
};

/// When the slot's runs should have made room for the job, if that is before `bound`.
std::optional<Time> earliest_start(const Needs& needs, const Site& site, const Ledger& ledger,
                                   std::size_t slot, Time now, Time bound = Time::max());

}  // namespace roost::scheduler
