#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "controller/admission.h"
#include "controller/bookings.h"
#include "controller/change.h"
#include "controller/effects.h"
#include "controller/outbox.h"
#include "controller/patrol.h"
#include "controller/queue.h"
#include "controller/waiting.h"
#include "controller/watches.h"
#include "os/identity.h"
#include "scheduler/match.h"

namespace roost::controller {

struct Options {
  os::Account owner;
  std::string host;
  int pid = 0;
  std::optional<Duration> periodic_interval;
  std::size_t max_slotless_jobs = 0;
};

/// The pool as a state machine: events go in, and effects come out. It reads no clock and does no I/O.
/// Call advance() after any events, and again when it asks for that.
class Controller {
 public:
  Controller(Options options, store::Recovered recovered, Time now);

  void on_request(Caller caller, protocol::Request request, Time now);
  /// The store's answer to the lookup of a retry. It must come before the next take_effects().
  void on_recalled(Caller caller, const protocol::Act& request, std::span<const store::Recalled> recalled,
                   Time now);
  void on_hang_up(Caller caller) { watches_.forget(caller); }
  void on_report(const protocol::AgentReport& report, Time now);
  void on_load(double load_average) { node_.set_load_average(load_average); }
  void on_logs_synced(std::span<const protocol::LogMark> marks, Time now);
  /// From now on, advance() starts no job and applies no policy.
  void wind_down() { machine_.reset(); }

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
  void submit(Caller caller, protocol::Submit request, Time now);
  void enqueue(protocol::Stretch jobs, std::vector<std::uint64_t>& log_entries, Time now);
  void act(Caller caller, const protocol::Act& request, Time now);
  bool carry_out(const protocol::Act& request, Change& change);
  protocol::Reply& answer(Caller caller);

  // runs.cpp
  void meet_node(const protocol::AgentReport& report, Time now);
  void catch_up_with(JobId id, bool node_knows_it, Time now);
  void take_state(const launch::RunState& state, Time now);
  void schedule(scheduler::Machine& machine, Time now);
  void start(JobId id, ads::Resources booking, Time now);
  void order_start(const protocol::Stretch& job, Time now);

  // controller.cpp
  void apply(Change change);
  void order(const launch::Control& control);

  Options options_;
  store::Counters counters_, stored_counters_;
  Queue queue_;
  SubmitKeys keys_;
  Outbox outbox_;
  Waiting waiting_;
  Bookings bookings_;
  Patrol patrol_;
  Watches watches_;

  protocol::Node node_;
  /// Absent until the node has reported, and while the pool is stopping.
  std::optional<scheduler::Machine> machine_;
  std::optional<Time> next_pass_;

  Effects effects_;
  std::optional<Time> effects_due_;
};

}  // namespace roost::controller
