// A node's side of a simulated cluster: its agent, its keeper, and what truly runs.
#include "controller/audit.h"
#include "controller/simulated_cluster.h"

namespace roost::controller {

using launch::Control;
using launch::RunState;

Duration SimulatedCluster::arrival(const Machine& machine) {
  return clock_ + Duration{dice_.between(0, static_cast<int>(machine.conditions.lateness.count()))};
}

void SimulatedCluster::send(Machine& machine, protocol::FromNode frame) {
  if (frame.has_report()) frame.mutable_report()->set_from(machine.description.name());
  machine.pipe->up.emplace_back(arrival(machine), std::move(frame));
}

void SimulatedCluster::live(Machine& machine) {
  if (clock_ >= machine.last_contact + lease) excuse_runs_on(machine.description.name());
  if (!machine.is_on) return;
  for (auto& [run, process] : machine.processes) {
    if (!process.is_alive()) continue;
    if (process.lease > Duration{} && clock_ >= machine.last_contact + process.lease) {
      end(machine, process, RunState::LEASE_EXPIRED);
    } else if (clock_ >= process.ends_at && !process.order.is_placeholder) {
      process.state.mutable_exit()->set_code(0);
      if (process.order.rank == 0) done_.insert(process.order.job);
      end(machine, process, RunState::NONE);
    }
  }
  if (machine.conditions.is_cut_off) return;

  if (!machine.pipe)
    machine.pipe = {.next_beat = clock_, .node_heard_at = clock_, .controller_heard_at = clock_};
  Pipe& pipe = *machine.pipe;
  for (; !pipe.down.empty() && pipe.down.front().first <= clock_; pipe.down.pop_front()) {
    const protocol::ToNode& frame = pipe.down.front().second;
    pipe.node_heard_at = clock_;
    if (frame.has_beat()) machine.last_contact = Duration{frame.beat().boot_ms()};
    for (const protocol::AgentOrder& order : frame.orders()) obey(machine, order);
    if (std::exchange(pipe.has_greeted, true)) continue;
    protocol::FromNode greeting;
    *greeting.mutable_report()->mutable_node() = machine.description;
    for (const auto& [run, process] : machine.processes)
      *greeting.mutable_report()->add_runs() = process.state;
    send(machine, std::move(greeting));
  }
  if (clock_ < pipe.next_beat) return;
  pipe.next_beat = clock_ + beat;
  protocol::FromNode frame;
  frame.mutable_beat()->set_boot_ms(clock_.count());
  send(machine, std::move(frame));
}

void SimulatedCluster::obey(Machine& machine, const protocol::AgentOrder& order) {
  if (order.has_start()) return launch(machine, order.start());
  const auto found = machine.processes.find(order.control().run());
  if (found == machine.processes.end()) return;
  Process& process = found->second;
  const Control::Verb verb = order.control().verb();
  if (process.is_alive() && (verb == Control::STOP || verb == Control::KILL)) {
    end(machine, process, RunState::ORDERED);
  } else if (process.is_alive() && verb == Control::SET_EXECUTE_LIMIT && order.control().argument() > 0) {
    end(machine, process, RunState::EXECUTE_LIMIT);  // Only a gang's mates get one, and have passed it.
  } else if (!process.is_alive() && verb == Control::FORGET) {
    machine.processes.erase(found);
  }
}

void SimulatedCluster::launch(Machine& machine, const protocol::StartRun& start) {
  if (machine.processes.contains(start.run())) return;
  const Order& order = orders_.at(start.run());
  check_launch(machine, order);
  Process& process = machine.processes[start.run()] = {
      order, {}, Duration{start.limits().lease_ms()}, clock_ + run_time(order.job, order.rank)};
  process.state.set_run(start.run());
  if (machine.conditions.failure) {
    *process.state.mutable_failure() = *machine.conditions.failure;
    attempts_.at(order.job).may_be_repeated = true;
    return end(machine, process, RunState::NONE);
  }
  if (machine.conditions.gets_no_inputs) {
    attempts_.at(order.job).may_be_repeated = true;
    return;
  }
  ++launched_;
  alive_[order.job][start.run()] = machine.description.name();
  process.state.set_stage(RunState::EXECUTING);
  process.state.set_executing_at(to_millis(now() + machine.conditions.skew));
  tell(machine, process);
}

void SimulatedCluster::check_launch(const Machine& machine, const Order& order) const {
  if (const auto others = alive_.find(order.job); others != alive_.end()) {
    for (const auto& [run, node] : others->second)
      require(orders_.at(run).first_run == order.first_run, order.job, "still runs on " + node);
  }
  std::int64_t cpus = order.cpus;
  for (const auto& [run, process] : machine.processes) cpus += process.is_alive() ? process.order.cpus : 0;
  require(cpus <= ads::amount_of(machine.description.resources(), "Cpus"), order.job,
          "overbooks " + machine.description.name());
}

void SimulatedCluster::end(Machine& machine, Process& process, RunState::Interruption why) {
  alive_[process.order.job].erase(process.state.run());
  process.state.set_stage(RunState::ENDED);
  process.state.set_interruption(why);
  process.state.set_exited_at(to_millis(now() + machine.conditions.skew));
  process.state.set_ended_at(process.state.exited_at());
  tell(machine, process);
}

void SimulatedCluster::tell(Machine& machine, const Process& process) {
  if (!machine.is_on || !machine.pipe || !machine.pipe->has_greeted) return;
  protocol::FromNode frame;
  *frame.mutable_report()->add_runs() = process.state;
  machine.reports.push_back(frame.report());
  send(machine, std::move(frame));
}

void SimulatedCluster::power_off(const std::string& node, bool keeps_records) {
  Machine& machine = machines_.at(node);
  machine.is_on = false;
  for (auto& [run, process] : machine.processes) {
    if (process.is_alive()) end(machine, process, RunState::LOST);
  }
  if (!keeps_records) machine.processes.clear();
  excuse_runs_on(node);
}

void SimulatedCluster::boot(const std::string& node) {
  if (std::exchange(machines_.at(node).is_on, true)) return;
  excuse_runs_on(node);
  break_pipe(node);
}

std::vector<std::string> SimulatedCluster::nodes_running(JobId job) const {
  std::vector<std::string> nodes;
  if (!alive_.contains(job)) return nodes;
  for (const auto& [run, node] : alive_.at(job)) nodes.push_back(node);
  return nodes;
}

bool SimulatedCluster::has_work_on(const std::string& node) const {
  return std::ranges::any_of(machines_.at(node).processes,
                             [](const auto& entry) { return entry.second.is_alive(); });
}

std::size_t SimulatedCluster::runs_kept() const {
  std::size_t runs = 0;
  for (const auto& [name, machine] : machines_) runs += machine.processes.size();
  return runs;
}

}  // namespace roost::controller
