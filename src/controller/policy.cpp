#include "controller/policy.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "ads/values.h"
#include "classad/effort.h"
#include "classad/evaluate.h"
#include "controller/commands.h"
#include "controller/limits.h"
#include "controller/shorten.h"
#include "protocol/phases.h"
#include "scheduler/needs.h"

namespace roost::controller {
namespace {

constexpr std::array triggers = {"PeriodicHold",   "PeriodicRelease", "PeriodicRemove",
                                 "PeriodicVacate", "TimerRemove",     "LeaveJobInQueue"};

constexpr std::size_t longest_quote = longest_remark - 100;

std::string fired(const classad::Ad& job, std::string_view attribute) {
  return fmt::format("The job attribute {} expression '{}' evaluated to TRUE", attribute,
                     shorten(classad::unparse(*job.find(attribute), classad::Syntax::old), longest_quote));
}

protocol::Hold policy_hold(const std::string& attribute, const classad::Context& context) {
  const classad::Value own = classad::evaluate(attribute + "Reason", context);
  const auto subcode = classad::evaluate(attribute + "SubCode", context).as_integer();
  const bool has_own = own.is_string() && !own.as_string()->empty();
  return make_hold(HoldCode::job_policy, has_own ? *own.as_string() : fired(*context.my, attribute),
                   static_cast<int>(subcode.value_or(0)));
}

/// Policies count the run that is under way too, although listings do not.
void add_live_run(classad::Ad& job, const protocol::JobRecord& record, Time now) {
  if (!protocol::has_live_run(record)) return;
  const std::int64_t wall_ms = record.wall_ms() + to_millis(now) - record.run().started_at();
  job.set("RemoteWallClockTime", static_cast<double>(wall_ms) / 1000);
}

ExitVerdict ask_exit_policy(classad::Ad job, Time now) {
  const classad::Context context{.my = &job, .now = to_seconds(now)};
  if (classad::is_true("OnExitHold", context)) return {.hold = policy_hold("OnExitHold", context)};
  // What is undefined lets the job go, as `ExitCode == 0` is after a signal.
  if (!classad::evaluate("OnExitRemove", context).as_bool().value_or(true)) return {.runs_again = true};

  job.set("JobStatus", static_cast<std::int64_t>(JobStatus::completed));
  job.set("CompletionDate", context.now);
  return {
      .succeeded = ads::integer_of(job, "ExitCode") == ads::integer_of(job, "JobSuccessExitCode").value_or(0),
      .stays_in_queue = classad::is_true("LeaveJobInQueue", context)};
}

bool has_periodic_policy(const classad::Ad& job) {
  return std::ranges::any_of(triggers, [&](const char* attribute) {
    const classad::Expr* expr = job.find(attribute);
    return expr != nullptr && (expr->literal() == nullptr || expr->literal()->as_bool().value_or(false));
  });
}

bool follow_periodic_policy(Change& change, classad::Ad job) {
  add_live_run(job, change.record(), change.now);
  const classad::Context context{.my = &job, .now = to_seconds(change.now)};
  const auto holds = [&](std::string_view attribute) { return classad::is_true(attribute, context); };
  const auto quietly = [&](std::string_view signal) { return Stop{signal_in(job, signal), false, false}; };

  if (protocol::is_finished(change.phase())) {
    return (!holds("LeaveJobInQueue") || holds("PeriodicRemove")) && dismiss(change);
  }
  const auto deadline = classad::evaluate("TimerRemove", context).as_integer();
  if (deadline >= 0 && deadline < context.now) {
    return cancel(change, fired(job, "TimerRemove"), quietly("RemoveKillSig"));
  }
  if (holds("PeriodicHold") && hold(change, policy_hold("PeriodicHold", context), quietly("HoldKillSig")))
    return true;
  // A person's hold stays until a person releases it.
  const bool by_request = change.record().hold().code() == static_cast<int>(HoldCode::user_request);
  if (!by_request && holds("PeriodicRelease") && release(change, fired(job, "PeriodicRelease"))) return true;
  if (holds("PeriodicRemove")) return cancel(change, fired(job, "PeriodicRemove"), quietly("RemoveKillSig"));
  return holds("PeriodicVacate") && vacate(change);
}

}  // namespace

protocol::Hold hold_for_cost(std::string_view which) {
  return make_hold(HoldCode::job_policy_undefined,
                   fmt::format("Its {} take more than the limit of {} steps to evaluate. Simplify them with "
                               "condor_qedit, and release it.",
                               which, scheduler::steps_per_question));
}

ExitVerdict judge_exit(classad::Ad job, Time now) {
  const classad::Allowance allowance{scheduler::steps_per_question};
  ExitVerdict verdict = ask_exit_policy(std::move(job), now);
  return allowance.is_spent() ? ExitVerdict{.hold = hold_for_cost("on_exit expressions")}
                              : std::move(verdict);
}

std::vector<std::string> periodic_attributes() {
  std::vector<std::string> attributes{triggers.begin(), triggers.end()};
  attributes.insert(attributes.end(), {"PeriodicHoldReason", "PeriodicHoldSubCode"});
  return attributes;
}

bool may_have_periodic_policy(const ads::JobAds& ads, const protocol::Stretch& jobs) {
  const classad::Ad first = ads.ad(jobs.first(), jobs.record());
  return has_periodic_policy(first) ||
         ads.alike(jobs, jobs.first(), first, periodic_attributes()) < jobs.count();
}

bool apply_periodic_policy(Change& change, classad::Ad job) {
  // It stays until a person releases it.
  if (change.phase() == protocol::HELD &&
      change.record().hold().code() == static_cast<int>(HoldCode::job_policy_undefined))
    return false;
  const classad::Allowance allowance{scheduler::steps_per_question};
  if (follow_periodic_policy(change, std::move(job))) return true;
  return allowance.is_spent() &&
         hold(change, hold_for_cost("periodic expressions"), {.logs_eviction = false});
}

}  // namespace roost::controller
