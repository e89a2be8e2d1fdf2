#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "protocol/ranges.h"
#include "scheduler/accounts.h"
#include "scheduler/ledger.h"
#include "scheduler/line.h"
#include "scheduler/preference.h"
#include "scheduler/rations.h"
#include "scheduler/reservation.h"

namespace roost::scheduler {

/// Consecutive jobs that may start, and agree on the attributes that `Scheduler::attributes_read` names.
struct WaitingJobs {
  JobId first;
  std::uint32_t count = 1;
  Origin origin;
  Time since;
  /// What it takes the caller to start one, as classad/effort.h counts.
  std::uint64_t steps_per_start = 0;
};

struct Placement {
  JobId job;
  /// Absent for a slotless job.
  std::optional<std::size_t> slot;
  /// The slots of the rest of its gang, by rank.
  std::vector<std::size_t> mates;
};

/// Decides which job starts where. It reads no clock and does no I/O, and the same calls give the same
/// answers. It keeps what it has worked out, so that a pass costs what has changed; a copy can be run ahead
/// without harm.
class Scheduler {
 public:
  /// The runs and the waiting jobs must then be added.
  Scheduler(protocol::Policy policy, std::vector<protocol::Node> nodes,
            const protocol::SchedulerMemory& remembered = {}, Circumstances circumstances = {});

  const Site& site() const { return *site_; }
  ads::Dependencies attributes_read(const classad::Ad& job) const;

  /// Returns false, and leaves them out of the line, if their expressions are known to take too many steps.
  bool add_waiting(const WaitingJobs& jobs, const classad::Ad& job, Time now);
  /// Jobs in the line that a pass has found to take too many steps. Adding them again tells if they still do.
  std::vector<protocol::Range> take_too_costly() { return std::exchange(too_costly_, {}); }
  /// How much of the line is the user's, in groups of alike jobs.
  std::size_t weight_of(const std::string& owner) const { return line_.weight_of(owner); }
  bool has_waiting() const { return line_.groups() > 0; }
  bool is_running(JobId job) const { return ledger_.runs().contains(job); }
  bool is_waiting(JobId job) const { return line_.group_of(job).has_value(); }
  std::optional<JobId> reserved_job() const;
  /// For the circumstances of the next scheduler.
  std::optional<Time> node_awaited_since() const {
    return unplaced_reservation_ ? node_awaited_since_ : std::nullopt;
  }
  /// Takes out whichever of these jobs wait. A job that is back by the next pass keeps its reservation.
  void remove_waiting(JobId first, std::uint32_t count);
  /// For a run that this scheduler did not start.
  void add_running(JobId id, Origin origin, const classad::Ad& job, const protocol::Run& run, Time now,
                   const google::protobuf::RepeatedPtrField<protocol::Run>& mates = {});
  /// A running job has been edited, and may have another time limit.
  void note_limit(JobId id, const classad::Ad& job);
  /// Does nothing if the job is not running. `ran_its_course` says that its time is a guide to other jobs'.
  void end(JobId job, Time now, bool ran_its_course);

  /// If all that wait are like the running job, then the plan for its end is known: the first of them takes
  /// its place. This gives that one, or the one after `after`.
  std::optional<Turn> heir_to(JobId job, std::optional<Turn> after) const;
  /// Does what end() and that plan would, and leaves no change to plan for. Returns false, and does nothing,
  /// unless the heir waits and is like the job.
  bool hand_over(JobId job, JobId heir, Time now, bool ran_its_course);

  /// What a running job has used tells what its like will.
  void note_use(JobId job, protocol::Profile measured, Time now);
  /// Books at least this much for a running job, and returns the new amount. Nothing if there is no room.
  std::optional<std::int64_t> raise_memory(JobId job, std::int64_t needed_mib, Time now,
                                           std::size_t rank = 0);
  /// The most that a running job could be given anywhere.
  std::int64_t most_memory_for(JobId job, Time now) const;
  /// It holds until the next word of that node.
  void note_outside(std::string_view node, Outside outside);

  /// Starts all jobs that should start now. They count as running until `end`.
  std::vector<Placement> plan(Time now, const Restraints& restraints = {});
  /// Since the last plan.
  bool has_changed() const { return has_changed_; }
  /// When a pass is next worth making, if nothing else happens.
  std::optional<Time> next_pass() const { return has_changed_ ? Time{} : look_again_; }
  /// What a running job has booked.
  ads::Resources booking_of(JobId job, std::size_t rank = 0) const;
  /// As GpuWatch has them. None unless it shares.
  std::vector<std::int64_t> card_shares_mib(JobId job, std::size_t rank = 0) const;
  /// The longest that a running job's queue allows. Zero is no limit.
  Duration queue_time_limit(JobId job) const;

  /// Why the job did not start in the last pass. Nothing if it is not in the line.
  std::optional<protocol::Explanation> explain(JobId job, bool in_full, Time now) const;
  /// What would keep a job that is not in the line from starting, in brief.
  protocol::Explanation explain_newcomer(Origin origin, const classad::Ad& job, Time now);
  /// Whether the job could ever run, if every resting node came back.
  bool has_node_left_for(Origin origin, const classad::Ad& job, Time now) const;

  /// All that a later scheduler should know, with the accounts' present state.
  protocol::SchedulerMemory remember(Time now) const;

 private:
  friend class Explainer;
  friend class Forecast;
  friend class Packing;

  // choice.cpp: where a job may start now
  struct Choice {
    /// By rank. None if it cannot start.
    std::vector<Seat> seats;
    /// Why some room is left to other jobs, which may relent as time passes.
    std::optional<Refusal> yielded;

    bool was_kept_out() const { return yielded && yielded->kind == protocol::Obstacle::RESERVED; }
  };
  const Claim* exceeded_cap(const Group& group, JobId job) const;
  double room_under(const Claim& claim, JobId job) const;
  Choice choose(const Group& group, JobId job, Time now) const;
  Choice choose_slot(const Group& group, JobId job, Time now) const;
  std::optional<Refusal> refusal_on(const Group& group, JobId job, std::size_t slot, Time now) const;
  std::optional<Refusal> lack_of_time(const Group& group, std::size_t slot, Time now) const;
  std::optional<Refusal> yield_to_others(const Group& group, JobId job, const Offer& offer,
                                         std::span<const Seat> earlier_ranks = {}) const;
  Drawbacks drawbacks_of(const Group& group, const Offer& offer) const;
  Ranks ranks_on(const Group& group, const Offer& offer) const;
  bool could_ever_run(const Group& group, Time now) const;
  bool could_run_in_lab(const Group& group, Time now) const;
  bool is_at_machine_cap(const Needs& needs, std::size_t slot) const;
  Offer offer(std::size_t slot, Time now) const;

  // gang_choice.cpp: the same for a gang
  Choice choose_seats(const Group& group, JobId job, Time now) const;
  Choice choose_lab_seats(const Group& group, JobId job, Time now) const;
  /// All in one, since allocations may be unable to reach each other or the lab.
  Choice choose_allocation(const Group& group, JobId job, Time now) const;
  bool is_still_short(const Group& group, Time now) const;
  /// As many as it may have now, up to `most`, in these slots of one node.
  Choice seats_on(const Group& group, JobId job, std::span<const std::size_t> slots, std::size_t most,
                  Time now) const;

  // pass.cpp: whose turn it is
  void make_pass(Time now, std::vector<Placement>& placements);
  void give_slotless_turns(Time now, std::vector<Placement>& placements);
  void give_rationed_turn(GroupId id, Rations& rations, Time now, std::vector<Placement>& placements);
  void report_if_too_costly(const Group& group);
  bool give_turn(GroupId id, JobId job, Time now, std::vector<Placement>& placements);
  void start(GroupId id, JobId job, std::vector<Seat> seats, Time now, std::vector<Placement>& placements);
  void honour_reservation(Time now, std::vector<Placement>& placements);
  void await_reserved_node(Time now, std::vector<Placement>& placements);
  bool is_superseded(const Group& group, Time now) const;
  void reserve(const Group& group, JobId job, Time now);
  void update_reservation(Time now);
  void drop_reservation();
  void reopen(std::span<const Place> places);
  void revise_overruns(Time now);

  // learning.cpp
  void outwait_outsiders(GroupId id, Time now);
  Time outsiders_ignored_at(const Group& group) const;

  // scheduler.cpp
  void restore_reservation(const protocol::SchedulerMemory::Reservation& reserved);
  Needs informed_needs(Origin origin, const classad::Ad& job, const ads::Dependencies& read, Time now);
  void book(Run run, Time now);
  Estimate estimate(const Needs& needs, AccountId account) const;
  bool is_fair() const { return site_->policy().order() == protocol::Policy::FAIR_SHARE; }

  std::shared_ptr<const Site> site_;
  Ledger ledger_;
  Accounts accounts_;
  Line line_;
  std::optional<Reservation> reservation_;
  /// One that was remembered with a slot which this site lacks. While it stands, the reservation is only for
  /// those of its places that are here, if any.
  std::optional<protocol::SchedulerMemory::Reservation> unplaced_reservation_;
  std::optional<Time> node_awaited_since_;
  /// Caps that turned a job away in the last pass, and that job. Nobody after it may take what it waits for.
  std::map<std::string, JobId> awaited_caps_;

  Rations rations_, slotless_rations_;
  std::vector<protocol::Range> too_costly_;

  bool has_changed_ = true;
  std::optional<Time> look_again_;
  /// What look_again_ will be when the turns that were put off have been given.
  std::optional<Time> look_again_at_the_end_;
  /// When verdicts that read the clock are no longer good.
  std::optional<Time> clock_check_;
};

}  // namespace roost::scheduler
