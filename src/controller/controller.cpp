#include "controller/controller.h"

#include "controller/needs.h"
#include "controller/outside.h"
#include "overflow/fleet.h"
#include "protocol/notice.pb.h"

namespace roost::controller {
namespace {

/// In a stream of short jobs, this lets several share a commit.
constexpr Duration unhurried{5};
/// A crash loses this much of users' usage, which does no harm.
constexpr Duration memory_delay = std::chrono::seconds{1};
/// A batch's start orders are worded in one turn, for which the nodes' beats must wait.
constexpr std::size_t most_starts_ahead = 256;

bool ran_its_course(const launch::RunState& state) {
  using launch::RunState;
  const RunState::Interruption why = state.interruption();
  return state.has_exit() &&
         (why == RunState::NONE || why == RunState::RUN_LIMIT || why == RunState::EXECUTE_LIMIT);
}

}  // namespace

Controller::Controller(Options options, store::Recovered recovered, Time now)
    : options_{std::move(options)},
      counters_{recovered.counters},
      stored_counters_{counters_},
      queue_{std::move(recovered.sets), std::move(recovered.queue)},
      keys_{recovered.keys},
      outbox_{counters_.next_log_entry},
      notices_{queue_, recovered.notice_drafts},
      tracer_{std::move(recovered.traces)},
      members_{std::move(recovered.members), std::move(recovered.invitations)},
      first_new_set_{counters_.next_set},
      leases_{options_.policy, now},
      fleet_{std::make_unique<overflow::Fleet>(
          overflow::Surroundings{options_.random_bytes,
                                 [this](const std::string& name) { return nodes_.is_expected(name); }},
          std::move(recovered.overflow), recovered.next_allocation, now)},
      nodes_{options_.policy, recovered.drains},
      scheduler_{options_.policy, {}},
      waiting_{queue_, dependents_, scheduler_, options_.bounds.groups,
               [this](const auto& jobs, const auto& ad) { return bar_to(jobs, ad).has_value(); }} {
  patrol_.set_interval(Duration{options_.policy.periodic_interval_ms()});
  patrol_.inherit(first_new_set_);
  queue_.for_each({}, [&](const protocol::Stretch& jobs) {
    live_runs_.update(jobs);
    return true;
  });
  if (options_.trouble.empty()) cancel_orphans();
  list_members(now);
  recover_allocations(now);
  renew_scheduler(recovered.scheduler_memory, now);
}

Controller::~Controller() = default;

bool Controller::is_vacant() const {
  return queue_.empty() && errands_.empty() && members_.all().empty() && fleet_->empty();
}

void Controller::on_outcomes(std::span<const SetId> sets, std::span<const store::Recalled> recalled) {
  waiting_.look_again_at(dependents_.learn(sets, recalled));
}

void Controller::reconfigure(protocol::Policy policy, protocol::Node node, Time now) {
  options_.policy = std::move(policy);
  patrol_.set_interval(Duration{options_.policy.periodic_interval_ms()});
  leases_.configure(options_.policy);
  nodes_.configure(options_.policy);
  if (nodes_.find(node.name()) != nullptr) nodes_.describe(std::move(node));
  renew_scheduler(now);
}

void Controller::wind_down(Time now) {
  is_winding_down_ = true;
  if (memory_due_) memory_due_ = now;
  if (tracer_.save_all()) effects_due_ = now;
}

void Controller::expect_node(const protocol::Node& node) {
  nodes_.describe(node);
  nodes_.find(node.name())->is_connected = false;
}

std::optional<Time> Controller::advance(Time now) {
  follow_calendar(now);
  if (queue_.is_far_ahead() || effects_.starts.size() >= most_starts_ahead) {
    effects_due_ = now;
    return std::nullopt;
  }
  errands_.serve([&](const std::string&, std::deque<Errand>& own) { return go_on_with_first(own, now); });
  std::optional<Time> next;
  if (!options_.trouble.empty()) {
    answer_questions({}, now);
  } else if (!is_winding_down_) {
    const std::optional<Time> nodes_due = look_after_nodes(now);
    renew_scheduler_if_due(now);
    const ApplyToPortion apply = [this](Change change) { return apply_or_skip(std::move(change)); };
    patrol_.walk(queue_, apply, now);
    const bool was_idle = !has_work();
    waiting_.sort_some(apply, now);
    if (was_idle && has_work()) {
      for (const auto& [name, member] : members_.all()) {
        if (!doubt_cards(*nodes_.find(name), now)) continue;
        tell_scheduler_of_outside(name);
        effects_due_ = now;  // The members then hear that there is work, and look.
      }
    }
    if (lesson_due_ && *lesson_due_ <= now) learn_from_long_runs(now);
    make_room_for_outgrown(now);
    if (!waiting_.holds_up_everyone()) schedule(now);
    const std::optional<Time> fleet_due = look_after_allocations(now);
    const std::optional<Time> pass_due = relays_.empty() ? scheduler_.next_pass() : std::nullopt;
    next = waiting_.being_sorted().empty() ? sooner(patrol_.due(), pass_due) : now;
    next = sooner(next, fleet_due);
    if (live_runs_.empty()) {
      lesson_due_.reset();
    } else if (!lesson_due_) {
      lesson_due_ = now + scheduler::telling_time;
    }
    next = sooner(sooner(next, lesson_due_), sooner(nodes_due, nodes_.next_rested()));
    if (is_scheduler_stale_ || renewals_.is_under_way()) next = sooner(next, renewals_.next(now));
  }
  if (!errands_.empty() || (!questions_.empty() && !is_winding_down_)) next = now;
  if (memory_due_ && *memory_due_ <= now) {
    effects_.changes.scheduler_memory = scheduler_.remember(now);
    memory_due_.reset();
    effects_due_ = now;
  }
  for (Answer& settled : watches_.settle(queue_, now)) effects_.answers.push_back(std::move(settled));
  for (Answer& news : followers_.take_answers()) effects_.answers.push_back(std::move(news));
  return sooner(sooner(next, memory_due_), watches_.next_timeout());
}

std::optional<Time> Controller::effects_due() const {
  const bool is_awaited =
      !effects_.answers.empty() || !effects_.lookups.empty() || !effects_.starts.empty() ||
      effects_.orders.size() > patient_orders_ || dependents_.has_questions() || members_.has_changes() ||
      !effects_.journal_lines.empty() || !effects_.voyages.empty() || fleet_->has_changes();
  return is_awaited ? advanced_at_ : effects_due_;
}

void Controller::schedule(Time now) {
  // What is known of a set must last until all who wait for it have asked.
  if (waiting_.being_sorted().empty()) dependents_.tidy();
  if ((scheduler_.has_changed() || !relays_.empty()) && !nodes_.all().empty())
    memory_due_ = sooner(memory_due_, now + memory_delay);
  if (scheduler_.has_changed() && !fleet_->empty()) demand_due_ = now;
  const scheduler::Restraints restraints{unsettled_owners(), options_.bounds.steps_per_pass};
  // Jobs that stand by are still in the line, so there is no pass until they have been called back.
  if (!relays_.empty()) return answer_questions(restraints.held_back, now);
  bool is_misled = false;
  for (const scheduler::Placement& placement : scheduler_.plan(now, restraints)) {
    is_misled = is_misled || !is_on_open_nodes(placement);
    if (!is_misled) start(placement, now);
  }
  if (is_misled) return renew_scheduler(now);
  waiting_.look_again_at(scheduler_.take_too_costly());
  answer_questions(restraints.held_back, now);
}

void Controller::apply(Change change) {
  const protocol::Stretch& jobs = change.jobs;
  const protocol::Range range = protocol::range_of(jobs);
  const protocol::Phase phase = change.phase();
  const bool have_run = jobs.record().starts() > 0;
  cancel_children_if_due(jobs, queue_.record(protocol::first_job(jobs)).phase());
  if (!change.events.empty()) {
    const protocol::SetInfo& set = *queue_.find_set(jobs.set());
    outbox_.add(log_writer_of(set), *queue_.ads(jobs.set()), jobs, change.events, submit_host(set));
  }
  if (has_edited_needs(jobs.record())) note_needs(*queue_.ads(jobs.set()), jobs, effects_.changes);
  for (const auto& [rank, control] : change.controls) order(change.run(rank).node(), control);
  scheduler_.remove_waiting(protocol::first_job(jobs), jobs.count());
  waiting_.note(jobs);
  if (phase == protocol::WAITING) settled_.note_change(jobs.set());
  if (live_runs_.update(jobs)) {
    learn_from_end(jobs, change.now);
    account_for_end(jobs);
    const launch::RunState& end = jobs.record().run().state();
    const std::optional<JobId> heir = relays_.note_end(end, ran_its_course(end));
    if (!heir || !scheduler_.hand_over(protocol::first_job(jobs), *heir, change.now, ran_its_course(end)))
      scheduler_.end(protocol::first_job(jobs), change.now, ran_its_course(end));
  }
  patrol_.note_change(queue_.owner_of(jobs.set()), jobs.set(), change.now);
  watches_.note_change(range);
  if (!followers_.empty())
    followers_.note(*queue_.find_set(jobs.set()), jobs, &queue_.record(protocol::first_job(jobs)));
  const bool concerns_notices = notices_.note(change);
  queue_.replace(std::move(change.jobs), change.now);
  if (concerns_notices) {
    for (const protocol::Notice& notice : notices_.due(range.set, change.now))
      outbox_.add(log_writer_of(notice.set()), notice);
  }
  waiting_.look_again_at(dependents_.note_change(range, phase, have_run, queue_));
  effects_due_ = sooner(effects_due_, change.now + unhurried);
}

void Controller::order(const std::string& node, const launch::Control& control) {
  protocol::AgentOrder& order = effects_.orders.emplace_back();
  order.set_node(node);
  *order.mutable_control() = control;
}

void Controller::order(const std::string& node, RunId run, launch::Control::Verb verb) {
  launch::Control control;
  control.set_run(static_cast<std::uint64_t>(run));
  control.set_verb(verb);
  order(node, control);
}

Effects Controller::take_effects() {
  store::Changes& changes = effects_.changes;
  queue_.take_changes(changes);
  members_.take_changes(changes);
  fleet_->take_changes(changes.fleet);
  tracer_.take_changes(changes);
  for (Lookup& lookup : effects_.lookups) add_live_use(lookup);
  notices_.take_changes(changes);
  changes.log_entries = outbox_.take();
  effects_.outcomes_wanted = dependents_.take_questions();
  counters_.next_log_entry = outbox_.next_sequence();
  if (counters_ != stored_counters_) changes.counters = stored_counters_ = counters_;
  settled_.add_to(changes);
  effects_due_.reset();
  patient_orders_ = 0;
  is_ahead_of_store_ = false;
  return std::exchange(effects_, {});
}

}  // namespace roost::controller
