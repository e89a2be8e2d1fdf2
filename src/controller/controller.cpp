#include "controller/controller.h"

namespace roost::controller {
namespace {

/// In a stream of short jobs, this lets the news that one is executing share a commit with the next one's
/// end.
constexpr Duration unhurried{5};
/// A crash loses this much of users' usage, which does no harm.
constexpr Duration memory_delay = std::chrono::seconds{1};

bool ran_its_course(const launch::RunState& state) {
  using launch::RunState;
  return state.has_exit() && state.interruption() != RunState::ORDERED &&
         state.interruption() < RunState::SHUTDOWN;
}

}  // namespace

Controller::Controller(Options options, store::Recovered recovered, Time now)
    : options_{std::move(options)},
      counters_{recovered.counters},
      stored_counters_{counters_},
      queue_{std::move(recovered.sets), std::move(recovered.queue)},
      keys_{recovered.keys},
      outbox_{counters_.next_log_entry},
      scheduler_{options_.policy, {}, recovered.scheduler_memory} {
  patrol_.set_interval(Duration{options_.policy.periodic_interval_ms()});
  queue_.for_each({}, [&](const protocol::Stretch& jobs) {
    live_runs_.update(jobs);
    patrol_.consider(*queue_.ads(jobs.set()), jobs, now);
    return true;
  });
  renew_scheduler(recovered.scheduler_memory, now);
}

void Controller::on_outcomes(std::span<const SetId> sets, std::span<const store::Recalled> recalled) {
  waiting_.look_again_at(dependents_.learn(sets, recalled));
}

void Controller::reconfigure(protocol::Policy policy, protocol::Node node, Time now) {
  options_.policy = std::move(policy);
  patrol_.set_interval(Duration{options_.policy.periodic_interval_ms()});
  if (const auto known = nodes_.find(node.name()); known != nodes_.end())
    known->second.description = std::move(node);
  renew_scheduler(scheduler_.remember(now), now);
}

void Controller::wind_down(Time now) {
  is_winding_down_ = true;
  if (memory_due_) memory_due_ = now;
}

void Controller::on_logs_synced(std::span<const protocol::LogMark> marks, Time now) {
  if (marks.empty()) return;
  effects_.changes.log_marks.insert(effects_.changes.log_marks.end(), marks.begin(), marks.end());
  effects_due_ = sooner(effects_due_, now + unhurried);
}

std::optional<Time> Controller::advance(Time now) {
  std::optional<Time> next;
  if (!is_winding_down_) {
    for (Change& change : patrol_.walk(queue_, now)) apply(std::move(change));
    for (Change& change : waiting_.sort_some(queue_, dependents_, scheduler_, now)) apply(std::move(change));
    // Half a line would let jobs start out of turn.
    if (waiting_.is_sorted()) schedule(now);
    next = waiting_.is_sorted() ? sooner(patrol_.due(), scheduler_.next_pass()) : now;
  }
  if (memory_due_ && *memory_due_ <= now) {
    effects_.changes.scheduler_memory = scheduler_.remember(now);
    memory_due_.reset();
    effects_due_ = now;
  }
  for (Answer& settled : watches_.settle(queue_, now)) effects_.answers.push_back(std::move(settled));
  if (!effects_.answers.empty() || !effects_.lookups.empty() || !effects_.orders.empty() ||
      dependents_.has_questions()) {
    effects_due_ = now;
  }
  return sooner(sooner(next, memory_due_), watches_.next_timeout());
}

void Controller::schedule(Time now) {
  dependents_.tidy();
  if (scheduler_.next_pass() == Time{} && !nodes_.empty())
    memory_due_ = sooner(memory_due_, now + memory_delay);
  for (const scheduler::Placement& placement : scheduler_.plan(now)) start(placement, now);
  for (const auto& [caller, request] : std::exchange(unexplained_, {}))
    *answer(caller).mutable_explanations() = explain(request, now);
}

void Controller::apply(Change change) {
  const protocol::Stretch& jobs = change.jobs;
  const protocol::Range range = protocol::range_of(jobs);
  const protocol::Phase phase = change.phase();
  if (!change.events.empty()) outbox_.add(*queue_.ads(jobs.set()), jobs, change.events, options_.host);
  for (const launch::Control& control : change.controls) order(jobs.record().run().node(), control);
  scheduler_.remove_waiting(protocol::first_job(jobs), jobs.count());
  waiting_.note(jobs);
  if (live_runs_.update(jobs))
    scheduler_.end(protocol::first_job(jobs), change.now, ran_its_course(jobs.record().run().state()));
  patrol_.note_change(jobs.set(), change.now);
  queue_.replace(std::move(change.jobs), change.now);
  waiting_.look_again_at(dependents_.note_change(range, phase, queue_));
  effects_due_ = sooner(effects_due_, change.now + unhurried);
}

void Controller::order(const std::string& node, const launch::Control& control) {
  protocol::AgentOrder& order = effects_.orders.emplace_back();
  order.set_node(node);
  *order.mutable_control() = control;
}

Effects Controller::take_effects() {
  store::Changes& changes = effects_.changes;
  queue_.take_changes(changes);
  changes.log_entries = outbox_.take();
  effects_.outcomes_wanted = dependents_.take_questions();
  counters_.next_log_entry = outbox_.next_sequence();
  if (counters_ != stored_counters_) changes.counters = stored_counters_ = counters_;
  effects_due_.reset();
  return std::exchange(effects_, {});
}

}  // namespace roost::controller
