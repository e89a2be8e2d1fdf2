// The controller's dealings with the nodes: starting runs, and hearing how they go.
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ads/streams.h"
#include "controller/controller.h"
#include "controller/limits.h"
#include "controller/policy.h"
#include "controller/run_life.h"
#include "controller/start_order.h"

namespace roost::controller {

using launch::Control;
using launch::RunState;

void Controller::on_report(const protocol::AgentReport& report, Time now) {
  if (report.has_node()) return meet_node(report, now);
  for (const RunState& state : report.runs()) take_state(report.from(), state, now);
}

void Controller::on_disconnect(const std::string& node, Time now) {
  const auto known = nodes_.find(node);
  if (known != nodes_.end() && std::exchange(known->second.is_connected, false))
    renew_scheduler(scheduler_.remember(now), now);
}

void Controller::on_load(const std::string& node, double load_average) {
  if (const auto known = nodes_.find(node); known != nodes_.end())
    known->second.description.set_load_average(load_average);
}

/// Any order may have been lost before this, so each is worked out again from what the node knows.
void Controller::meet_node(const protocol::AgentReport& report, Time now) {
  const std::string& name = report.node().name();
  nodes_[name] = {report.node()};
  renew_scheduler(scheduler_.remember(now), now);
  std::erase_if(effects_.orders, [&](const protocol::AgentOrder& order) { return order.node() == name; });

  std::set<std::uint64_t> known;
  for (const RunState& state : report.runs()) {
    known.insert(state.run());
    take_state(name, state, now);
  }
  for (const JobId id : live_runs_.jobs()) {
    const protocol::Run run = queue_.job(id).record().run();
    if (run.node() == name) catch_up_with(id, known.contains(run.state().run()), now);
  }
}

/// A scheduler's nodes and policy are fixed, so any change of those takes a new one.
void Controller::renew_scheduler(const protocol::SchedulerMemory& remembered, Time now) {
  std::vector<protocol::Node> connected;
  for (const auto& [name, node] : nodes_) {
    if (node.is_connected) connected.push_back(node.description);
  }
  scheduler_ = scheduler::Scheduler{options_.policy, std::move(connected), remembered};
  for (const JobId id : live_runs_.jobs()) tell_scheduler_of_run(queue_.job(id), now);
  waiting_.start_over(queue_);
}

void Controller::tell_scheduler_of_run(const protocol::Stretch& job, Time now) {
  scheduler_.add_running(protocol::first_job(job), origin_of(*queue_.find_set(job.set())),
                         queue_.ads(job.set())->ad(job.first(), job.record()), job.record().run(), now);
}

void Controller::catch_up_with(JobId id, bool node_knows_it, Time now) {
  Change change{queue_.job(id), now};
  const protocol::Run& run = change.run();
  if (!node_knows_it && (run.state().executing_at() != 0 || run.has_stop_order())) {
    RunState gone = run.state();
    gone.set_stage(RunState::ENDED);
    gone.set_interruption(RunState::LOST);
    gone.set_ended_at(to_millis(now));
    return take_state(run.node(), gone, now);
  }
  if (!node_knows_it) order_start(change.jobs, now);
  if (run.has_stop_order()) order(run.node(), run.stop_order());
  if (change.phase() == protocol::SUSPENDED) {
    change.order(Control::SUSPEND);
  } else if (change.record().suspensions() > 0) {
    change.order(Control::CONTINUE);
  }
  if (!change.record().edits().empty()) order_time_limits(change);
  for (const Control& control : change.controls) order(run.node(), control);
}

void Controller::take_state(const std::string& node, const RunState& state, Time now) {
  const auto id = live_runs_.job_of(RunId{state.run()});
  if (!id) {
    // Its end is in the store already, or it belongs to a store that is no more.
    Control control;
    control.set_run(state.run());
    control.set_verb(state.stage() == RunState::ENDED ? Control::FORGET : Control::KILL);
    return order(node, control);
  }
  Change change{queue_.job(*id), now};
  if (state.stage() < change.run().state().stage()) return;
  if (!is_milestone(change.run(), state, now)) return queue_.note_usage(*id, state.usage());
  advance_run(change, state, [&](const protocol::JobRecord& record) {
    return judge_exit(queue_.ads(id->set)->ad(id->proc, record), now);
  });
  apply(std::move(change));
}

void Controller::start(const scheduler::Placement& placement, Time now) {
  const scheduler::Site& site = scheduler_.site();
  const JobId id = placement.job;
  // Slotless jobs run where they were submitted, if that is a node.
  const std::size_t at =
      placement.slot ? site.slots()[*placement.slot].node : site.find_node(options_.host).value_or(0);
  const protocol::Node& node = site.nodes()[at].description;
  Change change{queue_.job(id), now};
  const classad::Ad job = queue_.ads(id.set)->ad(id.proc, change.record());
  protocol::Run run;
  run.mutable_state()->set_run(counters_.next_run++);
  run.set_node(node.name());
  run.set_scratch(fmt::format("{}/dir_{}", node.scratch_root(), run.state().run()));
  if (placement.slot) {
    const protocol::Slot& slot = site.slots()[*placement.slot].description;
    run.set_slot(slot.id());
    if (slot.is_partitionable()) run.set_child(live_runs_.free_child(node.name(), slot.id()));
    run.set_transfers_files(ads::transfers_files(job));
    *run.mutable_booked() = scheduler_.booking_of(id);
  }
  start_run(change, std::move(run));
  *change.run().mutable_limits() = limits_for(job, change.jobs);
  const protocol::Stretch started = change.jobs;
  apply(std::move(change));
  order_start(started, now);
}

launch::Limits Controller::limits_for(const classad::Ad& job, const protocol::Stretch& running) const {
  const auto node = nodes_.find(running.record().run().node());
  launch::Limits limits = limits_of(job, node == nodes_.end() ? protocol::Node{} : node->second.description);
  const std::int64_t most = scheduler_.queue_time_limit(protocol::first_job(running)).count();
  if (most > 0 && (limits.run_ms() == 0 || limits.run_ms() > most)) limits.set_run_ms(most);
  return limits;
}

void Controller::order_start(const protocol::Stretch& job, Time now) {
  const std::string& node = job.record().run().node();
  try {
    protocol::StartRun start =
        start_order(*queue_.ads(job.set()), job, nodes_.at(node).description, options_.owner);
    protocol::AgentOrder& order = effects_.orders.emplace_back();
    order.set_node(node);
    order.mutable_start()->Swap(&start);
  } catch (const std::exception& error) {
    RunState failed = job.record().run().state();
    failed.set_stage(RunState::ENDED);
    failed.set_ended_at(to_millis(now));
    failed.mutable_failure()->set_message(error.what());
    take_state(node, failed, now);
  }
}

}  // namespace roost::controller
