#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "controller/admission.h"
#include "controller/change.h"
#include "controller/effects.h"
#include "controller/live_runs.h"
#include "controller/outbox.h"
#include "controller/patrol.h"
#include "controller/queue.h"
#include "controller/waiting.h"
#include "controller/watches.h"
#include "os/identity.h"
#include "scheduler/scheduler.h"

namespace roost::controller {

struct Options {
  os::Account owner;
  std::string host;
  int pid = 0;
  protocol::Policy policy;
};

/// The pool as a state machine: events go in, and effects come out. It reads no clock and does no I/O.
/// Call advance() after any events, and again when it asks for that.
class Controller {
 public:
  Controller(Options options, store::Recovered recovered, Time now);

  void on_request(Caller caller, const std::string& user, protocol::Request request, Time now);
  /// The store's answer to the lookup of a retry. It must come before the next take_effects().
  void on_recalled(Caller caller, const protocol::Act& request, std::span<const store::Recalled> recalled,
                   Time now);
  /// Likewise its answer about the sets in Effects::outcomes_wanted.
  void on_outcomes(std::span<const SetId> sets, std::span<const store::Recalled> recalled);
  void on_hang_up(Caller caller) { watches_.forget(caller); }
  void on_report(const protocol::AgentReport& report, Time now);
  /// Its runs may well go on, so they keep their bookings. It gets no new ones until it reports again.
  void on_disconnect(const std::string& node, Time now);
  void on_load(const std::string& node, double load_average);
  /// New settings, for the pool and for one of its nodes. Running jobs keep what they have.
  void reconfigure(protocol::Policy policy, protocol::Node node, Time now);
  void on_logs_synced(std::span<const protocol::LogMark> marks, Time now);
  /// From now on, advance() starts no job and applies no policy.
  void wind_down(Time now);

  /// Does a bounded amount of work, and returns when there will be more.
  std::optional<Time> advance(Time now);

  /// When the effects should be taken, if there are any. Those that nobody waits for can share a later
  /// commit.
  std::optional<Time> effects_due() const { return effects_due_; }
  Effects take_effects();

 private:
  // requests.cpp
  protocol::PoolInfo describe() const;
  protocol::JobPage list_queue(const protocol::ListJobs& request) const;
  void submit(Caller caller, const std::string& user, protocol::Submit request, Time now);
  void enqueue(protocol::Stretch jobs, std::vector<std::uint64_t>& log_entries, Time now);
  void act(Caller caller, const protocol::Act& request, Time now);
  bool carry_out(const protocol::Act& request, Change& change);
  protocol::SchedulerMemory account(const protocol::Accounting& request, Time now);
  protocol::Reply& answer(Caller caller);

  // explanations.cpp
  protocol::Explanations explain(const protocol::Explain& request, Time now);
  protocol::Explanation explain_absence(const protocol::Stretch& jobs);

  // runs.cpp
  void meet_node(const protocol::AgentReport& report, Time now);
  void catch_up_with(JobId id, bool node_knows_it, Time now);
  void take_state(const std::string& node, const launch::RunState& state, Time now);
  void renew_scheduler(const protocol::SchedulerMemory& remembered, Time now);
  void tell_scheduler_of_run(const protocol::Stretch& job, Time now);
  void start(const scheduler::Placement& placement, Time now);
  launch::Limits limits_for(const classad::Ad& job, const protocol::Stretch& running) const;
  void order_start(const protocol::Stretch& job, Time now);

  // controller.cpp
  void apply(Change change);
  void schedule(Time now);
  void order(const std::string& node, const launch::Control& control);

  Options options_;
  store::Counters counters_, stored_counters_;
  Queue queue_;
  SubmitKeys keys_;
  Outbox outbox_;
  Waiting waiting_;
  Dependents dependents_;
  LiveRuns live_runs_;
  Patrol patrol_;
  Watches watches_;

  /// They are answered after a pass that has seen every job.
  std::vector<std::pair<Caller, protocol::Explain>> unexplained_;

  struct KnownNode {
    protocol::Node description;
    bool is_connected = true;
  };
  std::map<std::string, KnownNode> nodes_;
  scheduler::Scheduler scheduler_;
  /// When what the scheduler has learned is next stored.
  std::optional<Time> memory_due_;
  bool is_winding_down_ = false;

  Effects effects_;
  std::optional<Time> effects_due_;
};

}  // namespace roost::controller
