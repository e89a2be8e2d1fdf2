#include "controller/controller.h"

namespace roost::controller {
namespace {

/// In a stream of short jobs, this lets the news that one is executing share a commit with the next one's
/// end.
constexpr Duration unhurried{5};

}  // namespace

Controller::Controller(Options options, store::Recovered recovered, Time now)
    : options_{std::move(options)},
      counters_{recovered.counters},
      stored_counters_{counters_},
      queue_{std::move(recovered.sets), std::move(recovered.queue)},
      keys_{recovered.keys},
      outbox_{counters_.next_log_entry},
      patrol_{options_.periodic_interval} {
  queue_.for_each({}, [&](const protocol::Stretch& jobs) {
    bookings_.update(jobs);
    patrol_.consider(*queue_.ads(jobs.set()), jobs, now);
    return true;
  });
}

void Controller::on_logs_synced(std::span<const protocol::LogMark> marks, Time now) {
  if (marks.empty()) return;
  effects_.changes.log_marks.insert(effects_.changes.log_marks.end(), marks.begin(), marks.end());
  effects_due_ = sooner(effects_due_, now + unhurried);
}

std::optional<Time> Controller::advance(Time now) {
  std::optional<Time> next;
  if (machine_) {
    for (Change& change : patrol_.walk(queue_, now)) apply(std::move(change));
    if (!waiting_.is_sorted()) next_pass_ = now;
    waiting_.sort_some(queue_);
    // Half a line would let jobs start out of turn.
    if (waiting_.is_sorted() && next_pass_ && *next_pass_ <= now) schedule(*machine_, now);
    next = sooner(patrol_.due(), next_pass_);
  }
  for (Answer& settled : watches_.settle(queue_, now)) effects_.answers.push_back(std::move(settled));
  if (!effects_.answers.empty() || !effects_.lookups.empty() || !effects_.orders.empty()) effects_due_ = now;
  return sooner(next, watches_.next_timeout());
}

void Controller::apply(Change change) {
  const protocol::Stretch& jobs = change.jobs;
  if (!change.events.empty()) outbox_.add(*queue_.ads(jobs.set()), jobs, change.events, options_.host);
  for (const launch::Control& control : change.controls) order(control);
  waiting_.update(jobs);
  if (bookings_.update(jobs)) next_pass_ = Time{};
  patrol_.note_change(jobs.set(), change.now);
  queue_.replace(std::move(change.jobs), change.now);
  effects_due_ = sooner(effects_due_, change.now + unhurried);
}

void Controller::order(const launch::Control& control) {
  *effects_.orders.emplace_back().mutable_control() = control;
}

Effects Controller::take_effects() {
  store::Changes& changes = effects_.changes;
  queue_.take_changes(changes);
  changes.log_entries = outbox_.take();
  counters_.next_log_entry = outbox_.next_sequence();
  if (counters_ != stored_counters_) changes.counters = stored_counters_ = counters_;
  effects_due_.reset();
  return std::exchange(effects_, {});
}

}  // namespace roost::controller
