// The controller's side of a simulated cluster: what the daemon does, and what people ask.
#include "controller/simulated_cluster.h"

#include <fmt/core.h>

#include "ads/gangs.h"
#include "controller/audit.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;

constexpr Duration tick = 250ms;
/// The controller's work takes time, at about the rate of a real one's.
constexpr std::uint64_t steps_per_ms = 30'000;

protocol::Selection select(JobId job) {
  protocol::Selection selection;
  protocol::JobRange& range = *selection.add_ranges();
  range.set_set(job.set);
  range.set_first(job.proc);
  range.set_count(1);
  return selection;
}

}  // namespace

SimulatedCluster::SimulatedCluster(const std::vector<protocol::Node>& members, std::uint64_t seed)
    : dice_{seed}, options_{.host = "head", .owner = "ada"} {
  options_.policy.set_lease_ms(lease.count());
  options_.policy.set_max_slotless_jobs(10);
  options_.random_bytes = [this](std::size_t count) {
    std::string bytes(count, '\0');
    for (char& byte : bytes) byte = static_cast<char>(dice_.between(0, 255));
    return bytes;
  };
  machines_["head"] = {test::node("head", 0)};
  crash();
  const std::string secret = members.empty() ? "" : invite(members.size());
  for (const protocol::Node& node : members) {
    protocol::Enrol request;
    request.set_secret(secret);
    request.set_name(node.name());
    request.set_key("key of " + node.name());
    controller_->on_enrol(Caller{++callers_}, request, now());
    machines_[node.name()] = {node};
  }
  pass(1s);
}

void SimulatedCluster::crash() { start_controller(store_.recover()); }

void SimulatedCluster::start_controller(store::Recovered recovered) {
  for (auto& [name, machine] : machines_) machine.pipe.reset();
  controller_.emplace(options_, std::move(recovered), now());
  wake_at_ = clock_;
  ++crashes_;
}

void SimulatedCluster::restore(store::Recovered backup) {
  backup.counters = store_.recover().counters;
  for (protocol::Member& member : backup.members) member.set_is_awaited(true);
  for (auto& [job, attempt] : attempts_) attempt.may_be_repeated = true;
  start_controller(std::move(backup));
}

void SimulatedCluster::set_calendar_forward(Duration step) {
  calendar_offset_ += step;
  wake_at_ = clock_;
}

void SimulatedCluster::pass(Duration time) {
  for (const Duration until = clock_ + time; clock_ < until;) {
    const Duration next = clock_ + tick;
    on_tick();
    for (auto& [name, machine] : machines_) {
      live(machine);
      serve(machine);
    }
    while (wake_at_ && *wake_at_ < next && clock_ < next) {
      clock_ = std::max(clock_, *wake_at_);
      turn();
    }
    clock_ = std::max(clock_, next);
  }
}

void SimulatedCluster::pass_until_idle(Duration at_most) {
  const Duration until = clock_ + at_most;
  do {
    pass(10s);  // A controller that has just begun does not know of its work yet.
  } while (clock_ < until && controller_->has_work());
}

void SimulatedCluster::serve(Machine& machine) {
  if (!machine.pipe) return;
  const std::string& name = machine.description.name();
  Pipe& pipe = *machine.pipe;
  if (clock_ - std::min(pipe.controller_heard_at, pipe.node_heard_at) > 4 * beat ||
      (name != options_.host && controller_->member(name) == nullptr))
    return break_pipe(name);
  while (!machine.conditions.is_cut_off && !pipe.up.empty() && pipe.up.front().first <= clock_) {
    const protocol::FromNode frame = std::move(pipe.up.front().second);
    pipe.up.pop_front();
    pipe.controller_heard_at = clock_;
    if (frame.has_beat()) {
      controller_->on_contact(name, {}, now());
      *pipe.down.emplace_back(arrival(machine), protocol::ToNode{}).second.mutable_beat() = frame.beat();
    } else {
      pipe.is_served = true;
      controller_->on_report(frame.report(), now());
      wake_at_ = clock_;
    }
  }
}

void SimulatedCluster::break_pipe(const std::string& node) {
  machines_.at(node).pipe.reset();
  controller_->on_disconnect(node, now());
  wake_at_ = clock_;
}

void SimulatedCluster::remove_machine(const std::string& node) {
  power_off(node);
  break_pipe(node);
  machines_.erase(node);
}

void SimulatedCluster::land(const std::string& tag, const protocol::VoyageReport& report) {
  controller_->on_voyage(tag, report, now());
  wake_at_ = clock_;
}

void SimulatedCluster::report(const std::string& node, protocol::AgentReport report) {
  report.set_from(node);
  controller_->on_report(report, now());
  turn();
}

void SimulatedCluster::repeat_report(const std::string& node, std::size_t age) {
  const Machine& machine = machines_.at(node);
  if (machine.pipe && machine.pipe->is_served && age < machine.reports.size())
    report(node, machine.reports[machine.reports.size() - 1 - age]);
}

void SimulatedCluster::turn() {
  const classad::Tally tally;
  const std::optional<Time> next = controller_->advance(now());
  wake_at_ = next ? std::optional{clock_ + std::max(*next - now(), Duration{})} : std::nullopt;
  if (controller_->effects_due()) {
    wake_at_ = clock_;
    const Effects effects = controller_->take_effects();
    const std::optional<bool> doom = std::exchange(doom_, std::nullopt);
    if (doom.value_or(true)) {
      store_.commit(effects.changes);
      note_starts(effects.starts);
    }
    doom ? crash() : carry_out(effects);
  }
  unpaid_steps_ += tally.steps();
  clock_ += Duration{unpaid_steps_ / steps_per_ms};
  unpaid_steps_ %= steps_per_ms;
}

void SimulatedCluster::note_starts(const std::vector<Start>& starts) {
  std::set<JobId> begun;
  for (const Start& start : starts) {
    const JobId job = protocol::first_job(*start.job);
    const protocol::JobRecord& record = start.job->record();
    const protocol::Run& run = ads::run_of(record, static_cast<int>(start.rank));
    const std::uint64_t first_run = record.run().state().run();
    const ads::Gang gang = ads::gang_of(start.ads->ad(job.proc, record));
    orders_[run.state().run()] = {job, start.rank, first_run, ads::amount_of(run.booked(), "Cpus"),
                                  gang.is_spread && start.rank > 0};
    Attempt& attempt = attempts_[job];
    if (!attempt.runs.empty() && attempt.runs.front() == first_run) continue;
    if (!attempt.runs.empty() && !attempt.may_be_repeated)
      require(false, job, "is started again without cause. Its log says:\n" + evictions(job));
    attempt = {};
    attempt.may_be_repeated = std::ranges::any_of(
        runs_of(record), [this](const protocol::Run* each) { return !machines_.contains(each->node()); });
    for (const protocol::Run* each : runs_of(record)) {
      attempt.runs.push_back(each->state().run());
      attempt.nodes.push_back(each->node());
    }
    require(attempt.runs.size() == gang.size, job, "has only some of its slots");
    require(!gang.is_spread || ads::nodes_of(record).size() == gang.size, job, "has two slots on one node");
    begun.insert(job);
  }
  for (const JobId job : begun) {
    for (const std::uint64_t run : attempts_.at(job).runs)
      require(orders_.contains(run), job, "is ordered in part");
  }
}

void SimulatedCluster::carry_out(const Effects& effects) {
  for (const protocol::AgentOrder& order : controller_->orders_for(effects.starts, now())) send(order);
  for (const protocol::AgentOrder& order : effects.orders) send(order);
  for (const std::string& node : effects.nodes_given_up) {
    if (machines_.contains(node)) {
      live(machines_.at(node));  // The daemon sends its last orders before it closes the pipe.
      break_pipe(node);
    }
  }
  for (const auto& voyage : effects.voyages) on_voyage(*voyage);
  for (const Answer& answer : effects.answers) replies_[answer.caller] = answer.reply;
  for (const auto& [caller, asker, request, live_charges, live_trace] : effects.lookups) {
    if (request.has_list_sets()) *replies_[caller].mutable_sets() = store_.list_sets(request.list_sets());
    if (request.has_list_jobs()) *replies_[caller].mutable_jobs() = store_.list_history(request.list_jobs());
  }
}

void SimulatedCluster::send(const protocol::AgentOrder& order) {
  if (!machines_.contains(order.node())) return;
  Machine& machine = machines_.at(order.node());
  if (!machine.pipe || !machine.pipe->is_served) return;
  protocol::ToNode& frame = machine.pipe->down.emplace_back(arrival(machine), protocol::ToNode{}).second;
  *frame.add_orders() = order;
  if (dice_.one_in(10)) *frame.add_orders() = order;
}

void SimulatedCluster::excuse_runs_on(const std::string& node) {
  for (auto& [job, attempt] : attempts_)
    attempt.may_be_repeated |= std::ranges::count(attempt.nodes, node) > 0;
}

/// Asks again after a crash, as a command does.
protocol::Reply SimulatedCluster::await(const std::function<void(Caller)>& ask) {
  for (;;) {
    const Caller caller{++callers_};
    const std::uint64_t crashes = crashes_;
    ask(caller);
    while (!replies_.contains(caller) && crashes_ == crashes) turn();
    if (const auto reply = replies_.extract(caller)) return reply.mapped();
  }
}

protocol::Reply SimulatedCluster::call(const protocol::Request& request, const Asker& asker) {
  return await([&](Caller caller) { controller_->on_request(caller, asker, request, now()); });
}

protocol::Reply SimulatedCluster::enrol(const protocol::Enrol& request) {
  return await([&](Caller caller) { controller_->on_enrol(caller, request, now()); });
}

std::string SimulatedCluster::invite(std::uint32_t nodes, bool may_submit) {
  protocol::Request request;
  protocol::Invite& invite = *request.mutable_invite();
  invite.set_secret(fmt::format("{:016}", callers_));
  invite.set_lifetime_ms(Duration{1h}.count());
  invite.set_nodes(nodes);
  invite.set_may_submit(may_submit);
  if (const protocol::Reply reply = call(request); reply.has_error()) throw std::runtime_error{reply.error()};
  return invite.secret();
}

SetId SimulatedCluster::submit(std::uint32_t count, Lines lines, const std::string& from) {
  protocol::Request request = SimulatedPool::submission(count, std::move(lines));
  const protocol::Reply reply = call(request, {"ada", true, true, from});
  if (reply.has_error()) throw std::runtime_error{reply.error()};
  return reply.sets().sets(0).id();
}

std::uint32_t SimulatedCluster::act(protocol::Act::Verb verb, JobId job) {
  if (attempts_.contains(job)) attempts_.at(job).may_be_repeated |= verb == protocol::Act::HOLD;
  protocol::Request request;
  request.mutable_act()->set_verb(verb);
  *request.mutable_act()->mutable_selection() = select(job);
  const std::uint32_t changed = call(request).acted().results(0).changed();
  if (attempts_.contains(job)) attempts_.at(job).may_be_repeated |= verb == protocol::Act::HOLD;
  return changed;
}

protocol::Reply SimulatedCluster::give_up(const std::string& node, bool removes, bool despite_jobs) {
  excuse_runs_on(node);
  protocol::Request request;
  request.mutable_give_up_nodes()->add_nodes(node);
  request.mutable_give_up_nodes()->set_removes(removes);
  request.mutable_give_up_nodes()->set_despite_jobs(despite_jobs);
  return call(request);
}

protocol::Explanation SimulatedCluster::why(JobId job) {
  protocol::Request request;
  *request.mutable_explain()->mutable_selection() = select(job);
  return call(request).explanations().jobs().at(0);
}

protocol::PoolInfo::NodeStatus SimulatedCluster::status(const std::string& node) {
  protocol::Request request;
  request.set_describe_pool(true);
  const protocol::Reply reply = call(request);
  for (const protocol::PoolInfo::NodeStatus& status : reply.pool().nodes()) {
    if (status.node().name() == node) return status;
  }
  return {};
}

protocol::JobRecord SimulatedCluster::record(JobId job) {
  protocol::Request request;
  *request.mutable_list_jobs()->mutable_selection() = select(job);
  protocol::JobPage found = call(request).jobs();
  request.mutable_list_jobs()->set_finished(true);
  found.MergeFrom(call(request).jobs());
  require(found.stretches_size() == 1, job, "is not listed exactly once");
  return found.stretches(0).record();
}

std::string SimulatedCluster::evictions(JobId job) {
  std::string reasons;
  for (const std::string& writer : store_.outbox_users()) {
    const store::OutboxPage page = store_.outbox(writer, 0, SIZE_MAX);
    for (const protocol::LogEntry& entry : page.order.entries()) {
      for (const protocol::Event& event : entry.events()) {
        if (event.has_evicted() && JobId{event.set(), event.first()} == job)
          reasons += event.evicted().reason() + '\n';
      }
    }
  }
  return reasons;
}

}  // namespace roost::controller
