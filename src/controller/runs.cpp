// The controller's dealings with the node: starting runs, and hearing how they go.
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ads/streams.h"
#include "controller/controller.h"
#include "controller/limits.h"
#include "controller/policy.h"
#include "controller/run_life.h"
#include "controller/start_order.h"
#include "scheduler/plan.h"

namespace roost::controller {

using launch::Control;
using launch::RunState;

void Controller::on_report(const protocol::AgentReport& report, Time now) {
  if (report.has_node()) return meet_node(report, now);
  for (const RunState& state : report.runs()) take_state(state, now);
}

/// Any order may have been lost before this, so each is worked out again from what the node knows.
void Controller::meet_node(const protocol::AgentReport& report, Time now) {
  node_ = report.node();
  machine_.emplace(node_, node_.resources());
  waiting_.reset(queue_, scheduler::matched_attributes(node_));
  effects_.orders.clear();

  std::set<std::uint64_t> known;
  for (const RunState& state : report.runs()) {
    known.insert(state.run());
    take_state(state, now);
  }
  for (const JobId id : bookings_.jobs()) {
    catch_up_with(id, known.contains(queue_.job(id).record().run().state().run()), now);
  }
}

void Controller::catch_up_with(JobId id, bool node_knows_it, Time now) {
  Change change{queue_.job(id), now};
  const protocol::Run& run = change.run();
  if (!node_knows_it && (run.state().executing_at() != 0 || run.has_stop_order())) {
    RunState gone = run.state();
    gone.set_stage(RunState::ENDED);
    gone.set_interruption(RunState::LOST);
    gone.set_ended_at(to_millis(now));
    return take_state(gone, now);
  }
  if (!node_knows_it) order_start(change.jobs, now);
  if (run.has_stop_order()) order(run.stop_order());
  if (change.phase() == protocol::SUSPENDED) {
    change.order(Control::SUSPEND);
  } else if (change.record().suspensions() > 0) {
    change.order(Control::CONTINUE);
  }
  if (!change.record().edits().empty()) order_time_limits(change);
  for (const Control& control : change.controls) order(control);
}

void Controller::take_state(const RunState& state, Time now) {
  const auto id = bookings_.job_of(RunId{state.run()});
  if (!id) {
    // Its end is in the store already, or it belongs to a store that is no more.
    Control control;
    control.set_run(state.run());
    control.set_verb(state.stage() == RunState::ENDED ? Control::FORGET : Control::KILL);
    return order(control);
  }
  Change change{queue_.job(*id), now};
  if (state.stage() < change.run().state().stage()) return;
  if (!is_milestone(change.run(), state, now)) return queue_.note_usage(*id, state.usage());
  advance_run(change, state, [&](const protocol::JobRecord& record) {
    return judge_exit(queue_.ads(id->set)->ad(id->proc, record), now);
  });
  apply(std::move(change));
}

void Controller::schedule(scheduler::Machine& machine, Time now) {
  machine.set_free(bookings_.free_on(node_));
  const std::size_t slotless_room =
      options_.max_slotless_jobs - std::min(bookings_.slotless(), options_.max_slotless_jobs);
  scheduler::Plan plan = scheduler::plan({waiting_.line(), machine, slotless_room, now});
  next_pass_ = plan.look_again;
  for (scheduler::Placement& placement : plan.placements)
    start(placement.job, std::move(placement.booking), now);
}

void Controller::start(JobId id, ads::Resources booking, Time now) {
  Change change{queue_.job(id), now};
  const classad::Ad job = queue_.ads(id.set)->ad(id.proc, change.record());
  protocol::Run run;
  run.mutable_state()->set_run(counters_.next_run++);
  run.set_node(node_.name());
  run.set_slot(booking.empty() ? 0 : bookings_.lowest_free_slot());
  run.set_scratch(fmt::format("{}/dir_{}", node_.scratch_root(), run.state().run()));
  run.set_transfers_files(!booking.empty() && ads::transfers_files(job));
  *run.mutable_limits() = limits_of(job, node_);
  *run.mutable_booked() = std::move(booking);
  start_run(change, std::move(run));
  const protocol::Stretch started = change.jobs;
  apply(std::move(change));
  order_start(started, now);
}

void Controller::order_start(const protocol::Stretch& job, Time now) {
  try {
    protocol::StartRun start = start_order(*queue_.ads(job.set()), job, node_, options_.owner);
    effects_.orders.emplace_back().mutable_start()->Swap(&start);
  } catch (const std::exception& error) {
    RunState failed = job.record().run().state();
    failed.set_stage(RunState::ENDED);
    failed.set_ended_at(to_millis(now));
    failed.mutable_failure()->set_message(error.what());
    take_state(failed, now);
  }
}

}  // namespace roost::controller
