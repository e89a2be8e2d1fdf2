#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "overflow/logbook.h"

namespace roost::overflow {

/// How many allocations should be on their way. It asks for up to `wanted`, and withdraws those over
/// `useful`.
struct Demand {
  std::uint32_t wanted = 0, useful = 0;
};

/// One outlet and its allocations. It has one voyage under way at most, and makes an allocation only as it
/// sends the voyage that submits it. So each listing is later than the submit of every allocation that it
/// knows, and one that a whole listing lacks is gone.
class Flotilla {
 public:
  /// An allocation, with what a new controller finds out again.
  struct Tracked {
    protocol::Allocation stored;
    std::size_t runs = 0;
    bool is_connected = false;
    /// By the cluster's latest word.
    bool is_ending = false;
    Time idle_since;
    /// When it last gave cause to look at the cluster.
    Time stirred_at;

    bool is_live() const { return stored.state() != protocol::Allocation::ENDED; }
  };

  Flotilla(Logbook& logbook, protocol::Outlet outlet) : logbook_{logbook}, outlet_{std::move(outlet)} {}
  void recover(protocol::Allocation allocation, Time now);

  const protocol::Outlet& outlet() const { return outlet_; }
  const std::map<AllocationId, Tracked>& allocations() const { return allocations_; }
  std::uint32_t live() const;
  /// Those that the scheduler can expect, and does not have.
  std::uint32_t coming() const;
  bool has_idle() const;
  bool is_secret_of(AllocationId id, std::string_view secret) const;
  protocol::Tenancy tenancy_of(AllocationId id) const;
  /// It has been removed, and nothing of it is left on the cluster.
  bool is_done() const { return is_done_; }

  // flotilla.cpp: what people and the pool tell it
  void pause();
  void resume();
  void remove(const protocol::ChangeOutlet& request, Time now);
  void set_demand(Demand demand);
  /// Its agent has shown the secret, which is now spent.
  void admit(AllocationId id, Time now);
  /// Its agent has connected, and described itself.
  void greet(AllocationId id, const protocol::Node& node, Time now);
  void lose_touch(AllocationId id, Time now);
  void note_start(AllocationId id);
  void note_end(AllocationId id, const protocol::Cost& cost, bool has_exited, Time now);
  void release(AllocationId id, std::string why, bool despite_jobs, Time now);

  // sailing.cpp: what it does unasked
  /// Returns when there will be more to do.
  std::optional<Time> advance(Time now);
  /// The calendar has stepped back, which must lengthen no pause.
  void set_back(Duration step);

  // landing.cpp: what it makes of the cluster's words
  void take_report(const protocol::VoyageReport& report, Time now);

 private:
  using Listed = protocol::VoyageReport::Listed;
  struct UnderWay {
    Time since;
    std::vector<AllocationId> submits, sweeps;
    bool is_last = false;
  };

  // flotilla.cpp
  protocol::Outlet& edit();
  protocol::Allocation& edit(Tracked& allocation);
  void note(const std::string& subject, std::string_view what);
  void doubt_demand();
  void dismiss_if_vacant(const Tracked& allocation, Time now);
  void end(Tracked& allocation, std::string remark, Time at);
  void note_failure(std::string trouble, Time now);
  void note_success();
  /// Whether it has failed, and that has yet to be counted.
  bool awaits_verdict(const Tracked& allocation) const;

  // sailing.cpp
  std::optional<Time> release_if_due(Tracked& allocation, bool is_starved, Time now);
  std::optional<Time> forget_sample_if_old(Time now);
  std::optional<Time> withdraw_surplus(Time now);
  std::uint32_t shortfall() const;
  std::optional<Time> poll_due(const Tracked& allocation) const;
  std::optional<Time> voyage_due(Time now) const;
  void set_sail(Time now);
  protocol::Ticket allocate(Time now);

  // landing.cpp
  void take_listing(const protocol::VoyageReport& report, Time began, Time now);
  void take_listed(Tracked& allocation, const Listed& listed, Time began, Time now);
  void take_absence(Tracked& allocation, const Listed& last_seen, Time now);
  void sweep(Tracked& allocation, const std::string& last_words, Time now);
  void forget_old_allocations();

  Logbook& logbook_;
  protocol::Outlet outlet_;
  std::map<AllocationId, Tracked> allocations_;
  /// Absent while it is out of date.
  std::optional<Demand> demand_;
  std::optional<Time> surplus_since_;
  /// The cluster's ids of jobs that have our tag and are no allocation's.
  std::set<std::string> strays_;
  Time strays_seen_at_;

  std::optional<UnderWay> under_way_;
  /// When the latest voyage ended.
  Time landed_at_;
  /// There is something new to cancel or to sweep.
  bool has_errand_ = false;
  /// What advance() last returned holds until then, or until anything happens.
  std::optional<Time> due_ = Time{};
  bool is_done_ = false;
};

}  // namespace roost::overflow
