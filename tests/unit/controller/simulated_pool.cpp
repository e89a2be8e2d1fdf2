#include "controller/simulated_pool.h"

#include <algorithm>
#include <stdexcept>

#include "text/strings.h"

namespace roost::controller {
namespace {

using launch::RunState;
using protocol::Event;

constexpr Duration endless_lease = std::chrono::days{1000};
constexpr int most_turns_at_once = 200'000;

protocol::Policy small_policy() {
  protocol::Policy policy;
  policy.set_max_slotless_jobs(2);
  return policy;
}

protocol::Selection select(JobPattern jobs) {
  protocol::Selection selection;
  protocol::JobRange& range = *selection.add_ranges();
  range.set_set(jobs.set);
  range.set_first(jobs.proc.value_or(0));
  range.set_count(jobs.proc ? 1 : 0);
  return selection;
}

JobId job_of(const protocol::StartRun& start) {
  const auto number = [ad = '\n' + start.job_ad()](const std::string& name) {
    const std::string label = '\n' + name + " = ";
    return static_cast<std::uint32_t>(std::stoul(ad.substr(ad.find(label) + label.size())));
  };
  return {number("ClusterId"), number("ProcId")};
}

int rank_of(const protocol::StartRun& start) {
  constexpr std::string_view label = "_CONDOR_PROCNO=";
  for (const std::string& entry : start.program().environment()) {
    if (entry.starts_with(label)) return std::stoi(entry.substr(label.size()));
  }
  return 0;
}

}  // namespace

SimulatedPool::SimulatedPool() : SimulatedPool{{test::node("n1", 4, 2)}, small_policy()} {}

SimulatedPool::SimulatedPool(const std::vector<protocol::Node>& nodes, protocol::Policy policy, Bounds bounds,
                             bool is_shared)
    : options_{.host = "n1",
               .policy = std::move(policy),
               .is_shared = is_shared,
               .bounds = bounds,
               .owner = "ada"} {
  // Nodes here do not keep to leases, so none may run out.
  options_.policy.set_lease_ms(endless_lease.count());
  store::Changes changes;
  for (const protocol::Node& node : nodes) {
    machines_[node.name()] = {node};
    if (node.name() == options_.host) continue;
    changes.members.emplace_back().set_name(node.name());
    changes.members.back().set_key("key");
  }
  store_.commit(changes);
  crash();
}

void SimulatedPool::crash() {
  controller_.emplace(options_, store_.recover(), now);
  standbys_.clear();
  if (loses_keeper_in_crash) cut_link(options_.host);
  for (auto& [name, machine] : machines_) {
    machine.is_in_service = false;
    if (machine.is_linked) greet(machine);
  }
  settle();
}

void SimulatedPool::greet(Machine& machine) {
  machine.is_linked = machine.is_in_service = true;
  if (machine.description.name() == options_.host) {
    standbys_.clear();
    news_.Clear();
  }
  protocol::AgentReport hello;
  *hello.mutable_node() = machine.description;
  for (const auto& [run, process] : processes_) {
    if (process.node != machine.description.name()) continue;
    *hello.add_runs() = process.state;
    if (!process.warrant.empty()) (*hello.mutable_warrants())[run] = process.warrant;
  }
  controller_->on_report(hello, now);
}

void SimulatedPool::cut_power() {
  processes_.clear();
  crash();
}

void SimulatedPool::disconnect(const std::string& node) {
  machines_.at(node).is_linked = machines_.at(node).is_in_service = false;
  controller_->on_disconnect(node, now);
  settle();
}

void SimulatedPool::reconnect(const std::string& node) {
  greet(machines_.at(node));
  settle();
}

void SimulatedPool::reboot(const std::string& node) {
  std::erase_if(processes_, [&](const auto& entry) { return entry.second.node == node; });
  cut_link(node);
}

void SimulatedPool::repeat_report(std::size_t age) {
  if (age < reports_.size()) controller_->on_report(reports_[reports_.size() - 1 - age], now);
  settle();
}

void SimulatedPool::reconfigure(protocol::Policy policy, const protocol::Node& node) {
  options_.policy = std::move(policy);
  options_.policy.set_lease_ms(endless_lease.count());
  machines_.at(node.name()).description = node;
  controller_->reconfigure(options_.policy, node, now);
  settle();
}

bool SimulatedPool::turn() {
  const classad::Tally tally;
  next_ = controller_->advance(now);
  const std::vector<protocol::AgentOrder> head_starts = controller_->take_head_starts(now);
  note_steps(tally);
  for (const protocol::AgentOrder& order : head_starts) obey(order);
  next_ = sooner(next_, controller_->standbys_due());
  if (!gathers_news && send_news()) return true;
  if (!controller_->effects_due()) return next_ && *next_ <= now;
  const Effects effects = controller_->take_effects();
  const std::optional<bool> doom = std::exchange(doom_, std::nullopt);
  if (doom.value_or(true)) store_.commit(effects.changes);
  doom ? crash() : carry_out(effects);
  return true;
}

void SimulatedPool::settle() {
  for (int turns = 0; !is_turned_by_hand && turn(); ++turns) {
    if (turns == most_turns_at_once) throw std::logic_error{"the controller never comes to rest"};
  }
}

void SimulatedPool::carry_out(const Effects& effects) {
  controller_->on_commit();
  const classad::Tally tally;
  const std::vector<protocol::AgentOrder> starts = controller_->orders_for(effects.starts, now);
  note_steps(tally);
  for (const protocol::AgentOrder& order : starts) obey(order);
  for (const protocol::AgentOrder& order : effects.orders) obey(order);
  for (const Answer& answer : effects.answers) replies[answer.caller] = answer.reply;
  controller_->on_outcomes(effects.outcomes_wanted, store_.outcomes(effects.outcomes_wanted));
  for (const Lookup& lookup : effects.lookups) {
    const auto& [caller, asker, request, live_charges, live_trace] = lookup;
    if (request.has_list_sets()) *replies[caller].mutable_sets() = store_.list_sets(request.list_sets());
    if (request.has_list_jobs()) *replies[caller].mutable_jobs() = store_.list_history(request.list_jobs());
    if (request.has_get_usage())
      *replies[caller].mutable_usage() = store_.sum_usage(request.get_usage(), live_charges);
    if (request.has_get_traces())
      *replies[caller].mutable_traces() = store_.list_traces(request.get_traces());
    if (live_trace) *replies[caller].mutable_traces()->add_traces() = *live_trace;
    if (!request.has_act()) continue;
    controller_->on_recalled(lookup, store_.recall(request.act()), now);
  }
}

void SimulatedPool::obey(const protocol::AgentOrder& order) {
  using launch::Control;
  if (!machines_.at(order.node()).is_linked) return;
  if (order.has_control()) {
    const Control::Verb verb = order.control().verb();
    if (verb == Control::RECALL) {
      standbys_.clear();
      return news_.set_has_recalled(true);
    }
    controls_.emplace(order.control().run(), verb);
    const auto process = processes_.find(order.control().run());
    if (process == processes_.end() || process->second.node != order.node()) return;
    process->second.is_told_to_stop |= verb == Control::STOP || verb == Control::KILL;
    if (verb == Control::FORGET) processes_.erase(process);
  } else if (order.start().after() != 0) {
    standbys_[order.start().after()] = order;
  } else if (!processes_.contains(order.start().run())) {
    report(start(order));
  }
}

SimulatedPool::Process& SimulatedPool::start(const protocol::AgentOrder& order) {
  Process& process =
      processes_[order.start().run()] = {job_of(order.start()), order.node(), rank_of(order.start())};
  launches_.emplace(process.job, order.start());
  process.warrant = order.start().warrant();
  process.state.set_run(order.start().run());
  process.state.set_stage(RunState::EXECUTING);
  process.state.set_executing_at(to_millis(now));
  return process;
}

bool SimulatedPool::send_news() {
  if ((news_.runs().empty() && !news_.has_recalled()) || !machines_.at(options_.host).is_linked) return false;
  news_.set_from(options_.host);
  controller_->on_report(std::exchange(news_, {}), now);
  return true;
}

void SimulatedPool::report(const Process& process) {
  if (!machines_.at(process.node).is_linked) return;
  if (gathers_news) {
    *news_.add_runs() = process.state;
    return;
  }
  protocol::AgentReport& news = reports_.emplace_back();
  news.set_from(process.node);
  *news.add_runs() = process.state;
  controller_->on_report(news, now);
}

Caller SimulatedPool::send(const protocol::Request& request) {
  const Caller caller{++callers_};
  const classad::Tally tally;
  controller_->on_request(caller, {user, user == "ada"}, request, now);
  note_steps(tally);
  settle();
  return caller;
}

protocol::Reply SimulatedPool::call(const protocol::Request& request) {
  const Caller caller = send(request);
  return replies.contains(caller) ? replies.at(caller) : replies.at(send(request));  // Again, after a crash.
}

protocol::Request SimulatedPool::submission(std::uint32_t count, Lines lines) {
  static int keys = 0;
  lines.insert(lines.begin(), {{"log", "/job.log"}, {"requirements", "true"}});
  protocol::Request request;
  request.mutable_submit()->set_key(std::to_string(++keys));
  *request.mutable_submit()->add_submissions() =
      submit::to_submission({.program = "/bin/true", .commands = std::move(lines), .count = count});
  return request;
}

SetId SimulatedPool::submit(std::uint32_t count, Lines lines) {
  const protocol::Reply reply = call(submission(count, std::move(lines)));
  if (reply.has_error()) throw std::runtime_error{reply.error()};
  return reply.sets().sets(0).id();
}

std::uint32_t SimulatedPool::act(protocol::Act::Verb verb, JobPattern jobs) {
  protocol::Request request;
  request.mutable_act()->set_verb(verb);
  *request.mutable_act()->mutable_selection() = select(jobs);
  return call(request).acted().results(0).changed();
}

protocol::Reply SimulatedPool::edit(JobPattern jobs, const std::string& name, const std::string& expression) {
  protocol::Request request;
  request.mutable_act()->set_verb(protocol::Act::EDIT);
  *request.mutable_act()->mutable_selection() = select(jobs);
  protocol::Attribute& attribute = *request.mutable_act()->add_edits();
  attribute.set_name(name);
  attribute.set_expression(expression);
  return call(request);
}

protocol::Explanation SimulatedPool::why(JobId job) {
  protocol::Request request;
  *request.mutable_explain()->mutable_selection() = select({job.set, job.proc});
  request.mutable_explain()->set_in_full(true);
  return call(request).explanations().jobs().at(0);
}

protocol::SchedulerMemory SimulatedPool::accounts() {
  protocol::Request request;
  request.mutable_accounting();
  return call(request).accounts();
}

protocol::Reply SimulatedPool::drain(bool whether) {
  protocol::Request request;
  request.mutable_set_drain()->set_drains(whether);
  return call(request);
}

void SimulatedPool::pass(Duration time) {
  const Time until = now + time;
  while (now < until) {
    now = std::min(until, next_.value_or(until));
    settle();
  }
}

SimulatedPool::Process& SimulatedPool::live_run(JobId job, int rank) {
  for (auto& [run, process] : processes_) {
    if (process.job == job && process.rank == rank && process.state.stage() != RunState::ENDED)
      return process;
  }
  throw std::logic_error{to_string(job) + " is not running"};
}

void SimulatedPool::end(Process& process) {
  process.state.set_stage(RunState::ENDED);
  process.state.set_exited_at(to_millis(now));
  process.state.set_ended_at(to_millis(now));
  if (process.state.has_exit() && standbys_.contains(process.state.run())) {
    *news_.add_runs() = process.state;
    *news_.add_runs() = start(standbys_.extract(process.state.run()).mapped()).state;
    if (!gathers_news) send_news();
  } else {
    report(process);
  }
  settle();
}

void SimulatedPool::exit(JobId job, int code, int rank) {
  live_run(job, rank).state.mutable_exit()->set_code(code);
  end(live_run(job, rank));
}

void SimulatedPool::interrupt(JobId job, RunState::Interruption why, int rank) {
  live_run(job, rank).state.set_interruption(why);
  end(live_run(job, rank));
}

void SimulatedPool::use(JobId job, const launch::Usage& usage, int rank) {
  *live_run(job, rank).state.mutable_usage() = usage;
  report(live_run(job, rank));
  settle();
}

void SimulatedPool::sight(const std::string& node, protocol::Sighting sighting) {
  protocol::AgentReport news;
  news.set_from(node);
  sighting.set_at(to_millis(now));
  *news.mutable_sighting() = std::move(sighting);
  controller_->on_report(news, now);
  settle();
}

void SimulatedPool::fail(JobId job, launch::Failure::Step step, int error_number, int rank) {
  live_run(job, rank).state.mutable_failure()->set_step(step);
  live_run(job, rank).state.mutable_failure()->set_error_number(error_number);
  end(live_run(job, rank));
}

protocol::JobRecord SimulatedPool::record(JobId job) {
  protocol::Request request;
  *request.mutable_list_jobs()->mutable_selection() = select({job.set, job.proc});
  protocol::JobPage found = call(request).jobs();
  request.mutable_list_jobs()->set_finished(true);
  found.MergeFrom(call(request).jobs());
  if (found.stretches_size() != 1) throw std::logic_error{to_string(job) + " is not listed exactly once"};
  return found.stretches(0).record();
}

std::string SimulatedPool::events(JobId job) {
  static const std::map<Event::KindCase, const char*> numbers{
      {Event::kSubmitted, "000"},  {Event::kExecuting, "001"},   {Event::kEvicted, "004"},
      {Event::kTerminated, "005"}, {Event::kImageSize, "006"},   {Event::kAborted, "009"},
      {Event::kSuspended, "010"},  {Event::kUnsuspended, "011"}, {Event::kHeld, "012"},
      {Event::kReleased, "013"},   {Event::kStartError, "021"},  {Event::kTransfer, "040"},
      {Event::kNote, "008"}};
  std::vector<const char*> logged;
  protocol::LogOrder outbox;
  for (const std::string& owner : store_.outbox_users())
    outbox.MergeFrom(store_.outbox(owner, 0, SIZE_MAX).order);
  for (const protocol::LogEntry& entry : outbox.entries()) {
    for (const Event& event : entry.events()) {
      if (event.set() != job.set || job.proc - event.first() >= event.count()) continue;
      logged.push_back(!event.has_rank()       ? numbers.at(event.kind_case())
                       : event.has_executing() ? "014"
                                               : "015");
    }
  }
  return text::join(logged, " ");
}

std::vector<JobId> SimulatedPool::running() const {
  std::vector<JobId> jobs;
  for (const auto& [run, process] : processes_) {
    if (process.state.stage() != RunState::ENDED) jobs.push_back(process.job);
  }
  std::ranges::sort(jobs);
  return jobs;
}

std::vector<protocol::StartRun> SimulatedPool::launches(JobId job) const {
  std::vector<protocol::StartRun> orders;
  for (auto [launch, end] = launches_.equal_range(job); launch != end; ++launch)
    orders.push_back(launch->second);
  return orders;
}

std::vector<launch::Control::Verb> SimulatedPool::controls(JobId job, int rank) const {
  std::vector<protocol::StartRun> orders = launches(job);
  std::erase_if(orders, [&](const protocol::StartRun& order) { return rank_of(order) != rank; });
  std::vector<launch::Control::Verb> verbs;
  for (auto [control, end] = controls_.equal_range(orders.back().run()); control != end; ++control) {
    verbs.push_back(control->second);
  }
  return verbs;
}

}  // namespace roost::controller
