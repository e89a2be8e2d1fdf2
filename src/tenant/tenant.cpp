#include "tenant/tenant.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "daemon/joining.h"
#include "text/quantities.h"

namespace roost::tenant {
namespace {

using namespace std::chrono_literals;
using launch::RunState;

/// Within Slurm's usual KillWait.
constexpr Duration time_to_quit = 25s;
constexpr Duration longest_wait_for_results = 30min;
constexpr const char* ending_trouble = "its allocation is ending";

Duration time_worked(const RunState& state) {
  return Duration{state.exited_at() > 0 ? state.exited_at() - state.executing_at() : 0};
}

}  // namespace

Tenant::Tenant(Loop& loop, const daemon::Tenure& tenure, daemon::Premises premises,
               const protocol::Ticket& ticket, Grant grant)
    : loop_{loop},
      grant_{std::move(grant)},
      patience_{ticket.patience_ms()},
      notices_{loop, std::bind_front(&Tenant::take_notice, this)},
      lifeline_{loop,
                tenure.home(),
                tenure.journal(),
                {.on_contact =
                     [this] {
                       steward_.begin_reporting();
                       plan_giving_up();
                     },
                 .on_message = std::bind_front(&Tenant::take_message, this),
                 .on_loss = [this] { take_loss(); },
                 .on_silence = [] {},
                 .on_removal = [this] { leave("the pool has released the allocation"); }}},
      steward_{loop,
               tenure,
               std::move(premises),
               {.on_report = std::bind_front(&Tenant::pass_on, this),
                .on_keeper_loss = [this] { lifeline_.start_over(); },
                .on_runs = std::bind_front(&Tenant::note_runs, this)},
               ticket.owner()},
      calls_{loop, tenure.home(), tenure.journal(), steward_, lifeline_},
      commands_{loop, tenure.home(), steward_.policy(), lifeline_,
                [this](member::Caller caller, const controller::Asker&, const protocol::Request&) {
                  commands_.answer(caller, daemon::reply_with_error(
                                               "this is an allocation on another cluster, which only runs "
                                               "jobs. Use the pool from one of its own machines"));
                }},
      release_{loop, [this] { release_ends(); }},
      giving_up_{loop, [this] { plan_giving_up(); }},
      jobs_end_{loop,
                [this] {
                  if (current_time() < grant_.jobs_end_at) return jobs_end_.set(grant_.jobs_end_at);
                  wind_up("the allocation's time is up");
                }},
      last_moment_{loop, [this] { loop_.stop(); }} {
  jobs_end_.set(grant_.jobs_end_at);
  plan_giving_up();
}

void Tenant::take_message(protocol::ToNode message) {
  auto& orders = *message.mutable_orders();
  if (is_winding_up_) {
    const auto is_start = std::mem_fn(&protocol::AgentOrder::has_start);
    orders.erase(std::remove_if(orders.begin(), orders.end(), is_start), orders.end());
  }
  for (const protocol::AgentOrder& order : orders) {
    if (order.has_start()) runs_.try_emplace(order.start().run());
    if (order.control().verb() == launch::Control::FORGET) runs_.erase(order.control().run());
  }
  if (lifeline_.is_up()) steward_.obey(message);
  if (message.has_summons()) calls_.answer(message.summons());
}

void Tenant::take_loss() {
  has_listed_ = false;
  steward_.stop_reporting();
  if (is_winding_up_) leave_if_done();
  plan_giving_up();
}

void Tenant::take_notice(Notices::Notice notice) {
  if (notice == Notices::Notice::wake) return quarantine_.beware(current_time());
  quarantine_.seal_off_all();
  is_orphan_ |= notice == Notices::Notice::orphan;
  if (is_winding_up_ && is_orphan_) stop_runs();
  wind_up("the cluster has ended the allocation");
}

void Tenant::note_runs(const protocol::AgentReport& report) {
  if (report.has_node()) runs_.clear();
  for (const RunState& state : report.runs()) runs_[state.run()] = state;
  plan_giving_up();
  if (!is_winding_up_) return;
  if (report.has_node()) stop_runs();       // Our orders may have been lost with the keeper before.
  loop_.post([this] { leave_if_done(); });  // After this report has been passed on.
}

void Tenant::pass_on(protocol::AgentReport report) {
  if (!report.runs().empty()) {
    notices_.catch_up();
    quarantine_.sift(report, current_time());
    release_.set(quarantine_.next_release());
  }
  if (report.has_node()) {
    has_listed_ = true;
    fit_to_grant(*report.mutable_node(), grant_);
    if (is_winding_up_) report.mutable_node()->set_trouble(ending_trouble);
  }
  if (is_winding_up_) report.clear_trouble();
  if (report.has_sighting()) {
    // What other people run on this machine is not for the lab to see.
    report.mutable_sighting()->clear_outsiders();
    report.mutable_sighting()->clear_pinned_cpus();
  }
  send(std::move(report));
}

void Tenant::release_ends() {
  notices_.catch_up();
  protocol::AgentReport report = quarantine_.release(current_time());
  release_.set(quarantine_.next_release());
  if (!report.runs().empty()) send(std::move(report));
}

/// Before the list nothing is sent, since that will tell all.
void Tenant::send(protocol::AgentReport report) {
  if (!has_listed_) return;
  protocol::FromNode message;
  *message.mutable_report() = std::move(report);
  lifeline_.send(message);
}

/// Results that the controller has yet to take go with us, so we wait for it as long again as they took.
void Tenant::plan_giving_up() {
  const auto states = std::views::values(runs_);
  if (lifeline_.is_up() || std::ranges::count(states, RunState::EXECUTING, &RunState::stage) > 0) {
    useless_since_.reset();
    return giving_up_.set(std::nullopt);
  }
  const Time now = current_time();
  const Time since = useless_since_.value_or(now);
  useless_since_ = since;
  Duration worth{};
  for (const RunState& state : states) worth = std::max(worth, time_worked(state));
  const Time deadline = since + patience_ + std::min(worth, longest_wait_for_results);
  if (now < deadline) return giving_up_.set(deadline);
  leave(fmt::format("the allocation is given back after {} with no controller and no job: {}",
                    text::format_duration(std::chrono::round<std::chrono::seconds>(now - since)),
                    lifeline_.trouble()));
}

void Tenant::wind_up(std::string why) {
  if (std::exchange(is_winding_up_, true)) return;
  last_words_ = std::move(why);
  quarantine_.seal();
  const Time now = current_time();
  last_moment_.set(now < grant_.jobs_end_at ? now + time_to_quit : grant_.ends_at);
  protocol::AgentReport report;
  report.set_trouble(ending_trouble);
  send(std::move(report));
  stop_runs();
  loop_.post([this] { leave_if_done(); });
}

/// An orphan's jobs are about to start elsewhere, so they get no time.
void Tenant::stop_runs() {
  protocol::ToNode message;
  for (const auto& [run, state] : runs_) {
    launch::Control& order = *message.add_orders()->mutable_control();
    order.set_run(run);
    order.set_verb(is_orphan_ ? launch::Control::KILL : launch::Control::STOP);
  }
  steward_.obey(message);
}

void Tenant::leave_if_done() {
  if (steward_.live_runs() > 0) return;
  if (!has_listed_) return loop_.stop();
  lifeline_.await_receipt([this] { loop_.stop(); });
}

void Tenant::leave(std::string why) {
  if (last_words_.empty()) last_words_ = std::move(why);
  loop_.stop();
}

}  // namespace roost::tenant
