#include "pool.h"

#include <array>

#include "config/settings.h"
#include "controller/privacy.h"
#include "jail.h"
#include "layout/layout.h"
#include "os/file.h"
#include "target.h"

namespace roost::fuzz {
namespace {

using namespace std::chrono_literals;
using launch::RunState;

constexpr int most_turns = 40;

std::string usual_settings() {
  std::string path = std::string{pool_folder} + "/roost.conf";
  os::write_file(path,
                 "MACHINE_RESOURCE_GPUs = GPU-0, GPU-1\n"
                 "MATLAB_LIMIT = 1\n"
                 "QUEUE_batch = nodes=*\n"
                 "QUEUE_short = max_time=30m max_cpus=2\n");
  return path;
}

}  // namespace

Pool::Pool() : Pool{usual_settings()} {}

Pool::Pool(const std::string& settings_path) {
  const config::Settings settings =
      config::load_settings(settings_path, {.cores = 4, .threads = 8, .memory_mib = 16'384}).settings;
  node_ = layout::node_of(settings, "head");
  node_.set_arch("X86_64");
  node_.set_scratch_root("/work/scratch");
  options_ = {.host = "head", .policy = layout::policy_of(settings), .is_shared = true};
  options_.random_bytes = [drawn = 'a'](std::size_t size) mutable { return std::string(size, drawn++); };
  restart();
}

void Pool::restart() {
  controller_.emplace(options_, store_.recover(), now);
  protocol::AgentReport greeting;
  *greeting.mutable_node() = node_;
  for (const auto& [id, run] : runs_) *greeting.add_runs() = run;
  greeting.mutable_warrants()->insert(warrants_.begin(), warrants_.end());
  standbys_.clear();
  is_disk_stalled = false;
  report(greeting);
}

std::optional<protocol::Reply> Pool::call(const protocol::Request& request) {
  const controller::Caller caller = next_caller();
  controller_->on_request(caller, asker, request, now);
  settle();
  auto answered = replies_.extract(caller);
  if (answered) return std::move(answered.mapped());
  controller_->on_hang_up(caller);
  return std::nullopt;
}

void Pool::report(const protocol::AgentReport& report) {
  controller_->on_report(report, now);
  settle();
}

void Pool::end_run(std::uint64_t run, int exit_code) {
  const auto found = runs_.find(run);
  if (found == runs_.end() || found->second.stage() == RunState::ENDED) return;
  protocol::AgentReport news;
  news.set_from(options_.host);
  RunState& state = found->second;
  state.set_stage(RunState::ENDED);
  state.set_exited_at(to_millis(now));
  state.set_ended_at(to_millis(now));
  state.mutable_exit()->set_code(exit_code);
  state.mutable_usage()->set_user_cpu_ms(1500);
  state.mutable_usage()->set_peak_memory_kib(20'000);
  *news.add_runs() = state;
  if (const auto heir = standbys_.extract(run)) start(heir.mapped(), news);
  report(news);
}

std::vector<std::uint64_t> Pool::live_runs() const {
  std::vector<std::uint64_t> live;
  for (const auto& [id, run] : runs_) {
    if (run.stage() != RunState::ENDED) live.push_back(id);
  }
  return live;
}

void Pool::settle() {
  for (int turn = 0; turn < most_turns; ++turn) {
    const std::optional<Time> next = controller_->advance(now);
    const std::vector<protocol::AgentOrder> head_starts = controller_->take_head_starts(now);
    obey(head_starts);
    if (controller_->effects_due() && !is_disk_stalled) {
      carry_out(controller_->take_effects());
    } else if (head_starts.empty() && (!next || *next > now)) {
      return;
    }
  }
}

void Pool::pass(Duration time) {
  now += time;
  settle();
}

void Pool::carry_out(const controller::Effects& effects) {
  has_committed_ |= effects.changes.size() != 0;
  store_.commit(effects.changes);
  controller_->on_commit();
  obey(controller_->orders_for(effects.starts, now));
  obey(effects.orders);
  for (const protocol::LogEntry& entry : effects.changes.log_entries) {
    if (!entry.notice().empty()) notices.push_back(entry.notice());
  }
  if (!effects.voyages.empty()) last_voyage = *effects.voyages.back();
  for (const controller::Answer& answer : effects.answers) replies_[answer.caller] = answer.reply;
  controller_->on_outcomes(effects.outcomes_wanted, store_.outcomes(effects.outcomes_wanted));
  for (const controller::Lookup& lookup : effects.lookups) look_up(lookup);
}

void Pool::obey(const std::vector<protocol::AgentOrder>& orders) {
  protocol::AgentReport news;
  news.set_from(options_.host);
  for (const protocol::AgentOrder& order : orders) {
    if (order.node() != options_.host) continue;
    if (order.start().after() != 0) {
      standbys_[order.start().after()] = order.start();
    } else if (order.has_start()) {
      start(order.start(), news);
    } else if (order.control().verb() == launch::Control::RECALL) {
      standbys_.clear();
      news.set_has_recalled(true);
    } else if (order.control().verb() == launch::Control::FORGET) {
      runs_.erase(order.control().run());
      warrants_.erase(order.control().run());
    }
  }
  if (!news.runs().empty() || news.has_recalled()) controller_->on_report(news, now);
}

void Pool::start(const protocol::StartRun& order, protocol::AgentReport& news) {
  const auto [entry, is_new] = runs_.try_emplace(order.run());
  if (!is_new) return;
  RunState& state = entry->second;
  state.set_run(order.run());
  state.set_stage(RunState::EXECUTING);
  state.set_executing_at(to_millis(now));
  *news.add_runs() = state;
  if (!order.warrant().empty()) warrants_[order.run()] = order.warrant();
}

void Pool::look_up(const controller::Lookup& lookup) {
  const protocol::Request& request = lookup.request;
  protocol::Reply reply;
  std::optional<std::vector<store::Recalled>> recalled;
  const bool is_answered = accepts([&] {
    if (request.has_act()) recalled = store_.recall(request.act());
    if (request.has_list_sets()) *reply.mutable_sets() = store_.list_sets(request.list_sets());
    if (request.has_list_jobs()) *reply.mutable_jobs() = store_.list_history(request.list_jobs());
    if (request.has_list_runs()) *reply.mutable_runs() = store_.list_runs(request.list_runs());
    if (request.has_get_usage())
      *reply.mutable_usage() = store_.sum_usage(request.get_usage(), lookup.live_charges);
    if (request.has_get_traces()) *reply.mutable_traces() = store_.list_traces(request.get_traces());
    if (lookup.live_trace) *reply.mutable_traces()->add_traces() = *lookup.live_trace;
    if (request.has_get_submissions()) {
      *reply.mutable_stored_sets() = store_.get_submissions(request.get_submissions());
      controller::hide_environments(*reply.mutable_stored_sets(), lookup.asker);
    }
  });
  if (recalled) return controller_->on_recalled(lookup, *recalled, now);
  if (!is_answered) reply.set_error("the store refuses that");
  replies_[lookup.caller] = std::move(reply);
}

protocol::Request Pool::submission(std::uint32_t count, Lines lines) {
  lines.insert(lines.begin(), {{"log", "job.log"}, {"output", "out.$(Process)"}, {"requirements", "true"}});
  protocol::Request request;
  protocol::Submission& set = *request.mutable_submit()->add_submissions() =
      submit::to_submission({.program = "/bin/true", .commands = std::move(lines), .count = count});
  set.set_seed(1);
  set.clear_read_at();
  set.clear_process_state();
  return request;
}

void Pool::fill() {
  const auto submit = [&](std::uint32_t count, Lines lines) {
    const protocol::Reply reply = call(submission(count, std::move(lines))).value();
    expect(reply.has_sets(), reply.error());
  };
  submit(2, {});
  pass(1min);
  end_run(1, 0);
  end_run(2, 3);
  submit(3, {{"request_gpus", "1"}, {"batch_name", "train"}});
  submit(1, {{"hold", "true"}});
  pass(1min);
  expect(live_runs().size() == 2, "the pool runs a job on each card");
}

}  // namespace roost::fuzz
