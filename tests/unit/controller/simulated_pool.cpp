#include "controller/simulated_pool.h"

#include <array>
#include <stdexcept>

#include "ads/values.h"
#include "classad/formats.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using launch::RunState;
using protocol::Event;

protocol::Node small_node() {
  protocol::Node node;
  node.set_name("n1");
  node.set_arch("X86_64");
  node.set_scratch_root("/scratch");
  node.set_vacate_ms(10'000);
  for (const auto& [name, amount] :
       {std::pair{"Cpus", 4}, {"Memory", 8192}, {"Disk", 1'000'000}, {"GPUs", 2}}) {
    protocol::Resource& resource = *node.add_resources();
    resource.set_name(name);
    resource.set_amount(amount);
  }
  node.mutable_resources(3)->add_ids("card0");
  node.mutable_resources(3)->add_ids("card1");
  return node;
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
  const classad::Ad ad = classad::parse_ads(start.job_ad()).front();
  return {static_cast<SetId>(ads::integer_of(ad, "ClusterId").value()),
          static_cast<std::uint32_t>(ads::integer_of(ad, "ProcId").value())};
}

}  // namespace

SimulatedPool::SimulatedPool() { crash(); }

void SimulatedPool::crash() {
  controller_.emplace(Options{.owner = {"ada", "/home/ada"}, .host = "n1", .max_slotless_jobs = 2},
                      store_.recover(), now);
  protocol::AgentReport hello;
  *hello.mutable_node() = small_node();
  for (const auto& [id, state] : runs_) *hello.add_runs() = state;
  controller_->on_report(hello, now);
  settle();
}

void SimulatedPool::cut_power() {
  runs_.clear();
  crash();
}

void SimulatedPool::settle() {
  while (true) {
    next_ = controller_->advance(now);
    if (!controller_->effects_due()) {
      if (next_ && *next_ <= now) continue;
      return;
    }
    const Effects effects = controller_->take_effects();
    const std::optional<bool> doom = std::exchange(doom_, std::nullopt);
    if (doom.value_or(true)) store_.commit(effects.changes);
    if (doom) return crash();
    carry_out(effects);
  }
}

void SimulatedPool::carry_out(const Effects& effects) {
  for (const protocol::AgentOrder& order : effects.orders) obey(order);
  for (const Answer& answer : effects.answers) replies[answer.caller] = answer.reply;
  for (const auto& [caller, request] : effects.lookups) {
    if (request.has_list_sets()) *replies[caller].mutable_sets() = store_.list_sets(request.list_sets());
    if (request.has_list_jobs()) *replies[caller].mutable_jobs() = store_.list_history(request.list_jobs());
    if (!request.has_act()) continue;
    const std::array finished{protocol::SUCCEEDED, protocol::FAILED, protocol::CANCELLED};
    controller_->on_recalled(caller, request.act(), store_.recall(request.act().selection(), finished), now);
  }
}

void SimulatedPool::obey(const protocol::AgentOrder& order) {
  if (order.has_control()) {
    controls_.emplace(order.control().run(), order.control().verb());
    if (order.control().verb() == launch::Control::FORGET) runs_.erase(order.control().run());
  } else if (!runs_.contains(order.start().run())) {
    launches_.emplace(job_of(order.start()), order.start());
    RunState& state = runs_[order.start().run()];
    state.set_run(order.start().run());
    state.set_stage(RunState::EXECUTING);
    state.set_executing_at(to_millis(now));
    report(state);
  }
}

void SimulatedPool::report(const RunState& state) {
  protocol::AgentReport news;
  *news.add_runs() = state;
  controller_->on_report(news, now);
}

Caller SimulatedPool::send(const protocol::Request& request) {
  const Caller caller{++callers_};
  controller_->on_request(caller, request, now);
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

void SimulatedPool::pass(Duration time) {
  const Time until = now + time;
  while (now < until) {
    now = std::min(until, next_.value_or(until));
    settle();
  }
}

RunState& SimulatedPool::live_run(JobId job) {
  return runs_.at(launches(job).at(launches(job).size() - 1).run());
}

void SimulatedPool::end(RunState& state) {
  state.set_stage(RunState::ENDED);
  state.set_exited_at(to_millis(now));
  state.set_ended_at(to_millis(now));
  report(state);
  settle();
}

void SimulatedPool::exit(JobId job, int code) {
  live_run(job).mutable_exit()->set_code(code);
  end(live_run(job));
}

void SimulatedPool::interrupt(JobId job, RunState::Interruption why) {
  live_run(job).set_interruption(why);
  end(live_run(job));
}

void SimulatedPool::fail(JobId job, launch::Failure::Step step, int error_number) {
  live_run(job).mutable_failure()->set_step(step);
  live_run(job).mutable_failure()->set_error_number(error_number);
  end(live_run(job));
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
      {Event::kReleased, "013"},   {Event::kStartError, "021"},  {Event::kTransfer, "040"}};
  std::vector<const char*> logged;
  const protocol::LogOrder outbox = store_.outbox();
  for (const protocol::LogEntry& entry : outbox.entries()) {
    for (const Event& event : entry.events()) {
      if (event.set() == job.set && job.proc - event.first() < event.count())
        logged.push_back(numbers.at(event.kind_case()));
    }
  }
  return text::join(logged, " ");
}

std::vector<JobId> SimulatedPool::running() const {
  std::vector<JobId> jobs;
  for (const auto& [job, start] : launches_) {
    if (runs_.contains(start.run()) && runs_.at(start.run()).stage() != RunState::ENDED) jobs.push_back(job);
  }
  return jobs;
}

std::vector<protocol::StartRun> SimulatedPool::launches(JobId job) const {
  std::vector<protocol::StartRun> orders;
  for (auto [launch, end] = launches_.equal_range(job); launch != end; ++launch)
    orders.push_back(launch->second);
  return orders;
}

std::vector<launch::Control::Verb> SimulatedPool::controls(JobId job) const {
  std::vector<launch::Control::Verb> verbs;
  for (auto [control, end] = controls_.equal_range(launches(job).back().run()); control != end; ++control) {
    verbs.push_back(control->second);
  }
  return verbs;
}

}  // namespace roost::controller
