#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "controller/admission.h"
#include "controller/change.h"
#include "controller/effects.h"
#include "controller/errands.h"
#include "controller/followers.h"
#include "controller/gang_view.h"
#include "controller/leases.h"
#include "controller/live_runs.h"
#include "controller/members.h"
#include "controller/nodes.h"
#include "controller/notices.h"
#include "controller/outbox.h"
#include "controller/pace.h"
#include "controller/patrol.h"
#include "controller/queue.h"
#include "controller/refusal.h"
#include "controller/relays.h"
#include "controller/rota.h"
#include "controller/run_life.h"
#include "controller/settled.h"
#include "controller/tracer.h"
#include "controller/waiting.h"
#include "controller/watches.h"
#include "protocol/call.pb.h"
#include "scheduler/forecast.h"
#include "scheduler/scheduler.h"

namespace roost::overflow {
class Fleet;
}

namespace roost::controller {

struct Options {
  std::string host;
  int pid = 0;
  protocol::Policy policy;
  bool is_shared = false;
  Bounds bounds;
  /// Why the store takes no changes, if it takes none. The controller is frozen then: it only answers
  /// queries, and must be given no reports.
  std::string trouble;
  /// Whether it can still commit the changes that may end such trouble: a cancel, a hold or a drain.
  bool has_ballast = false;
  /// Whose pool it is, unless it is shared.
  std::string owner;
  /// Returns that many bytes which nobody can guess. Only a pool with outlets asks for any.
  std::function<std::string(std::size_t)> random_bytes;
};

/// The pool as a state machine: events go in, and effects come out. It reads no clock and does no I/O.
/// Call advance() after any events, and again when it asks for that.
class Controller {
 public:
  Controller(Options options, store::Recovered recovered, Time now);
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller();

  void on_request(Caller caller, const Asker& asker, protocol::Request request, Time now);
  /// The store's answer to the lookup of a retry. It must come before the next take_effects().
  void on_recalled(const Lookup& retry, std::span<const store::Recalled> recalled, Time now);
  /// Likewise its answer about the sets in Effects::outcomes_wanted.
  void on_outcomes(std::span<const SetId> sets, std::span<const store::Recalled> recalled);
  /// Throws Refusal unless they are one. `deed` completes "only administrators may".
  void require_administrator(const Asker& asker, std::string_view deed) const;
  void on_hang_up(Caller caller);
  /// It counts only if it is from this machine, or from a member that has greeted with its description.
  void on_report(const protocol::AgentReport& report, Time now);
  /// Its runs may well go on, so they keep their bookings. It gets no new ones until it reports again.
  void on_disconnect(const std::string& node, Time now);
  void on_load(const std::string& node, double load_average);

  /// Answered like a request, with the member.
  void on_enrol(Caller caller, const protocol::Enrol& request, Time now);
  /// The member's administrator takes it out of the pool.
  void on_leave(const std::string& node, Time now);
  /// Null if there is none of that name.
  const protocol::Member* member(const std::string& name) const;
  /// Renews the leases of the node's runs. The node must not hear of it sooner.
  void on_contact(const std::string& node, const protocol::Contact& contact, Time now);
  /// Throws Refusal unless that user, on that node, may make the call.
  protocol::Brief brief_for(const Asker& asker, const protocol::Call& call);
  /// Where the set's files and logs are: the node that it came from, or else the controller's machine.
  const std::string& submit_host(const protocol::SetInfo& set) const;

  /// The end of the voyage for the outlet with that tag.
  void on_voyage(const std::string& tag, const protocol::VoyageReport& report, Time now);

  /// New settings, for the pool and for one of its nodes. Running jobs keep what they have.
  void reconfigure(protocol::Policy policy, protocol::Node node, Time now);
  /// Lists a node that has yet to report.
  void expect_node(const protocol::Node& node);
  /// From now on, advance() starts no job and applies no policy.
  void wind_down(Time now);

  /// Does a bounded amount of work, and returns when there will be more.
  std::optional<Time> advance(Time now);

  /// Whether any job runs or waits to.
  bool has_work() const { return !live_runs_.empty() || scheduler_.has_waiting(); }
  /// Whether it has no jobs, members or outlets, so that its machine could join another pool.
  bool is_vacant() const;

  /// When the effects should be taken, if there are any. Those that nobody waits for can share a later
  /// commit.
  std::optional<Time> effects_due() const;
  Effects take_effects();
  /// The effects that were taken last are on disk.
  void on_commit() { settled_.note_commit(); }
  /// Orders for this machine's keeper that need wait for no commit. Their starts leave the effects.
  std::vector<protocol::AgentOrder> take_head_starts(Time now);
  /// Allows no more of those for now, and calls back the jobs that stand by.
  std::vector<protocol::AgentOrder> recall_standbys();
  /// Whether the keeper may start jobs by itself.
  bool has_standbys() const { return !relays_.empty(); }
  /// When take_head_starts() should be called again, if nothing else happens.
  std::optional<Time> standbys_due() const { return relays_.review_due(); }
  /// Whether any run has begun that only the next effects will tell the store of.
  bool is_ahead_of_store() const { return is_ahead_of_store_; }
  /// This is the larger part of the work of a start, so it is left for while the effects are being committed.
  /// A run that cannot be described fails, with the next effects.
  std::vector<protocol::AgentOrder> orders_for(std::span<const Start> starts, Time now);

 private:
  // requests.cpp
  protocol::JobPage list_queue(const Asker& asker, const protocol::ListJobs& request) const;
  void follow(Caller caller, const Asker& asker, SetId set);
  void submit(Caller caller, const Asker& asker, protocol::Submit request, Time now);
  /// This and its namesakes do a little of the work, and return whether there is more.
  bool go_on(Caller caller, const Asker& asker, Submitting& submitting, Time now);
  void enqueue(Admitted admitted, const std::string& key, Time now);
  void set_drain(const Asker& asker, const protocol::SetDrain& request, Time now);
  protocol::SchedulerMemory account(const Asker& asker, const protocol::Accounting& request, Time now);
  protocol::Stretch as_seen_by(const Asker& asker, protocol::Stretch jobs) const;
  protocol::Reply& answer(Caller caller);
  void require_writable(bool is_relief = false) const;

  // pool_info.cpp
  protocol::PoolInfo describe(const Asker& asker, Time now) const;
  void describe(const Nodes::Known& node, const Asker& asker, protocol::PoolInfo::NodeStatus& status,
                Time now) const;
  protocol::Glance glance(const Asker& asker, Time now) const;

  // acts.cpp
  Acting plan_act(const Asker& asker, protocol::Act request) const;
  bool go_on(const Asker& asker, Acting& acting, Time now);
  bool retry_some(const Lookup& retry, std::span<const store::Recalled> recalled, Retrying& retrying,
                  Time now);
  bool carry_out(const protocol::Act& request, Change& change);
  void carry_out_edit(const protocol::Act& request, Change& change);
  void renew_time_limits(Change& change);

  // children.cpp
  /// Throws Refusal unless the set may have the parent that it names.
  void require_parent(const protocol::SetInfo& child) const;
  bool is_orphan(const protocol::SetInfo& set) const;
  /// For jobs that are about to get this record.
  void cancel_children_if_due(const protocol::Stretch& jobs, protocol::Phase before);
  /// What an earlier controller has left undone of that.
  void cancel_orphans();
  void begin_cancelling(std::span<const SetId> children, protocol::Act::Verb verb, std::string_view fate);

  // errands.cpp
  void begin_errand(Errand errand, Time now);
  bool go_on_with_first(std::deque<Errand>& errands, Time now);
  void give_back_ids(const Errand& errand);
  std::set<std::string> unsettled_owners() const;
  void require_room_for(const std::string& owner, const Load& added) const;
  /// These two return how many jobs they have dealt with.
  std::uint32_t apply_to_portion(Change change, bool needs_room);
  std::uint32_t apply_or_skip(Change change);
  void record_deeds(const Asker& asker, const Acting& acting);

  // explanations.cpp
  bool go_on(Explaining& question, Time now);
  void answer_questions(const std::set<std::string>& unsettled, Time now);
  void complete(protocol::Explanation& explanation) const;
  protocol::Explanation explain_absence(const protocol::Stretch& jobs);

  // membership.cpp
  void list_members(Time now);
  /// Throws Refusal unless their node may speak for them.
  void require_voice(const Asker& asker) const;
  std::string log_writer_of(const protocol::SetInfo& set) const;
  protocol::Invited invite(const Asker& asker, const protocol::Invite& request, Time now);
  void give_up_nodes(const Asker& asker, const protocol::GiveUpNodes& request, Time now);
  void give_up_node(const std::string& name, bool removes, const std::string& by, Time now);
  /// Gives up its runs for that reason, as of `lost_at`, and closes its pipes.
  void cut_off(const std::string& name, bool removes, const std::string& reason, Time lost_at, Time now);

  // allocations.cpp
  /// Null unless that node is an allocation.
  const protocol::Allocation* allocation_at(const std::string& node) const;
  protocol::Overflow change_outlet(const Asker& asker, const protocol::ChangeOutlet& request, Time now);
  protocol::Overflow list_outlets(const Asker& asker, bool in_full, Time now) const;
  /// Returns false unless the secret is that of an allocation with that name.
  bool enrol_allocation(const protocol::Enrol& request, Time now);
  protocol::Node meet_allocation(const protocol::Node& reported, const std::string& name, Time now);
  void recover_allocations(Time now);
  void note_outlasting(const protocol::Run& run, protocol::JobRecord& record, Time now) const;
  std::optional<Time> look_after_allocations(Time now);
  std::optional<Time> next_demand() const;
  void tell_fleet_of_demand(Time now);
  void follow_fleet(Time now);
  /// Nodes that stand for the allocations which each outlet could get.
  void add_prospects(std::vector<protocol::Node>& nodes) const;

  // contact.cpp
  void meet_node(const std::string& name, protocol::Node description, Time now);
  void forget_orders_for(const std::string& node);
  std::set<RunId> take_states(const std::string& name, const protocol::AgentReport& report, Time now);
  /// After a restore, a machine may have been given any job that the backup has. That holds until it has
  /// reported, and the runs that we do not know are dead.
  bool may_run_unknown_to_us(SetId set) const;
  /// The first member for whose word the set's jobs wait. Null if there is none.
  const std::string* awaited_for(SetId set) const;
  Duration longest_lease_in_backup();
  void stop_awaiting(const std::string& name, Time now);
  std::optional<Time> look_after_nodes(Time now);
  void review_leases(const std::string& name, Time now);
  std::optional<Time> leases_end_at(const std::string& name, Time now) const;

  // head_starts.cpp
  bool may_have_head_start(const Start& start) const;
  /// Does nothing unless the warrant is for a job of ours that has no such run yet.
  void honour(protocol::Warrant warrant, Time now);
  bool lend(Relays::Seat& seat, std::vector<protocol::AgentOrder>& orders, Time now);
  protocol::Run run_in_place_of(JobId holder, JobId id, const classad::Ad& job);

  // stranded.cpp
  /// Whether it is a member that is out of contact.
  bool is_away(const std::string& node) const;
  void expect_stranded_runs(Time now);
  void recall_stranded_runs(Time now);
  void forget_stranded_sets();

  // calendar.cpp
  void follow_calendar(Time now);

  // renewal.cpp
  void note_node_change(const std::string& name, Time now);
  void renew_scheduler_if_due(Time now);
  void renew_scheduler(Time now) { renew_scheduler(scheduler_.remember(now), now); }
  void renew_scheduler(const protocol::SchedulerMemory& remembered, Time now);
  void tell_scheduler_of_outside(const std::string& name);
  bool is_on_open_nodes(const scheduler::Placement& placement) const;
  std::optional<protocol::Explanation> bar_to(const protocol::Stretch& jobs, const classad::Ad& job) const;

  // failed_starts.cpp
  /// As Judge::failure.
  std::optional<std::string> excuse_failure(JobId id, const protocol::Run& run, protocol::JobRecord& record,
                                            Time now);
  void note_good_start(const std::string& node);

  // runs.cpp
  /// Null unless it is live. It is good until the next change.
  const protocol::Run* find_run(RunId id) const;
  /// Takes the run for lost. A reason says that this is not the job's doing, and goes into its log.
  void give_up(RunId id, const std::string& reason, Time now);
  /// Gives every order again that still holds.
  void catch_up_with(RunId run_id, bool node_knows_it, Time now);
  void take_state(const std::string& node, const launch::RunState& state, Time now);
  GangView gang_view(const protocol::JobRecord& record, std::uint32_t rank) const;
  void tell_scheduler_of_run(const protocol::Stretch& job, Time now);
  Judge judge_of(JobId id, Time now);
  protocol::Run new_run(const scheduler::Placement& placement, std::uint32_t rank, const classad::Ad& job);
  void start(const scheduler::Placement& placement, Time now);
  std::set<std::uint32_t> cpus_to_avoid(const protocol::Node& node, std::int64_t cores);
  launch::Limits limits_for(JobId id, const classad::Ad& job, const protocol::Run& run) const;

  // measurements.cpp
  void take_sighting(const std::string& name, const protocol::Sighting& sighting, Time now);
  void learn_from_end(const protocol::Stretch& job, Time now);
  void learn_from(JobId id, const protocol::JobRecord& record, bool is_whole, Time now);
  void learn_from_long_runs(Time now);
  /// Returns a rank for which there is no room.
  std::optional<int> raise_bookings(JobId id, Time now);
  void make_room_for_outgrown(Time now);

  // charges.cpp
  void trace(JobId id, const protocol::JobRecord& record, int rank, Tracer::Source source, Time now);
  /// For a job whose last rank has just ended.
  void account_for_end(const protocol::Stretch& job);
  void add_live_use(Lookup& lookup) const;
  /// What a run has booked of its allocation until then.
  static protocol::Cost cost_of(const protocol::Run& run, std::int64_t until);

  // controller.cpp
  void apply(Change change);
  void schedule(Time now);
  void order(const std::string& node, const launch::Control& control);
  void order(const std::string& node, RunId run, launch::Control::Verb verb);

  Options options_;
  store::Counters counters_, stored_counters_;
  Settled settled_;
  Relays relays_;
  bool is_ahead_of_store_ = false;
  Queue queue_;
  SubmitKeys keys_;
  Outbox outbox_;
  Notices notices_;
  Dependents dependents_;
  LiveRuns live_runs_;
  Tracer tracer_;
  /// Of the latest advance().
  Time advanced_at_;
  Patrol patrol_;
  Watches watches_;
  Followers followers_;

  Rota<Errand> errands_;
  std::map<Caller, Retrying> retries_;
  /// They are answered after a pass that has seen all of the asker's jobs.
  Rota<Explaining> questions_;
  scheduler::SharedForecast forecast_;

  Members members_;
  /// The first that no earlier controller can have known.
  SetId first_new_set_;
  Leases leases_;
  /// Jobs that were given up with a node that was in contact, and when their runs should be gone, by
  /// the leases' clock.
  std::set<JobId> being_killed_;
  Duration killed_by_{};
  /// Sets that have shown that they cannot start while their submit host is away.
  std::set<SetId> stranded_sets_;
  /// For each run that waits for such a host, how many looks in a row have found it so.
  std::map<std::uint64_t, int> stranded_runs_;
  std::optional<Time> stranded_due_;

  std::unique_ptr<overflow::Fleet> fleet_;
  /// When the scheduler is next asked how many allocations the waiting jobs would fill, and when at the
  /// earliest.
  std::optional<Time> demand_due_;
  Time demand_rests_until_;

  Nodes nodes_;
  scheduler::Scheduler scheduler_;
  /// Whether some node has changed since it was made.
  bool is_scheduler_stale_ = false;
  Pace renewals_;
  Waiting waiting_;
  /// When what the scheduler has learned is next stored.
  std::optional<Time> memory_due_;
  std::optional<Time> lesson_due_;
  /// Running jobs that have passed a booking which was our guess, until it is raised or they have ended.
  std::set<JobId> outgrown_;
  bool is_winding_down_ = false;

  Effects effects_;
  std::optional<Time> effects_due_;
  /// How many of its orders are in no hurry.
  std::size_t patient_orders_ = 0;
};

}  // namespace roost::controller
