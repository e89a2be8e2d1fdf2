// When a job starts, stops and runs again, and whose account it runs on.
#include <fmt/core.h>

#include "submit/occasions.h"
#include "submit/quoting.h"
#include "submit/rules.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

constexpr std::int64_t default_max_retries = 2;

void set_status(Draft& job) {
  const bool is_held = job.boolean("hold").value_or(false);
  job.set("JobStatus", static_cast<std::int64_t>(is_held ? JobStatus::held : JobStatus::idle));
  if (!is_held) return;
  job.set("HoldReason", "submitted on hold at user's request");
  job.set("HoldReasonCode", static_cast<std::int32_t>(HoldCode::submitted_on_hold));
}

std::string retry_until_clause(Draft& job, const Given& given) {
  const classad::Expr until = job.expression(given);
  if (classad::references(until).attributes.empty()) {
    const classad::Value value = job.constant(until);
    if (value.is_integer()) return fmt::format("ExitCode =?= {}", *value.as_integer());
    if (!value.is_bool()) given.fail_to_be("an exit code or a condition");
  }
  return fmt::format("({})", classad::unparse(until));
}

void set_exit_policy(Draft& job) {
  const std::optional<Given> retries = job.value("max_retries");
  const std::optional<Given> until = job.value("retry_until");
  const std::optional<std::int64_t> success = job.integer("success_exit_code");
  const std::optional<classad::Expr> remove = job.expression("on_exit_remove");
  const std::optional<classad::Expr> hold = job.expression("on_exit_hold");
  if (!retries && !until && !success) {
    if (remove) job.set("OnExitRemove", *remove);
    if (hold) job.set("OnExitHold", *hold);
    return;
  }

  const std::int64_t most = retries ? job.integer(*retries) : default_max_retries;
  if (most < 0) retries->fail_to_be("0 or more");
  job.set("JobMaxRetries", most);
  if (success) job.set("JobSuccessExitCode", *success);
  std::string done = fmt::format("NumJobCompletions > JobMaxRetries || ExitCode =?= {}",
                                 success ? "JobSuccessExitCode" : "0");
  if (until) done += " || " + retry_until_clause(job, *until);
  if (remove) done += fmt::format(" || ({})", classad::unparse(*remove));
  job.set("OnExitRemove", job.parse(done));
  job.set("OnExitHold", hold.value_or(classad::Expr{false}));
}

void set_kill_signal(Draft& job) {
  if (const std::optional<Given> given = job.value("kill_sig")) {
    job.set("KillSig", signal_named(*given));
  } else if (universe_of(job) != Universe::vanilla) {
    job.set("KillSig", "SIGTERM");
  }
}

void set_deferral(Draft& job) {
  const std::optional<Given> given = job.value("deferral_time");
  if (!given) return;
  const classad::Expr time = job.expression(*given);
  if (time.literal() != nullptr && time.literal()->as_integer().value_or(-1) < 0) {
    given->fail_to_be("a time in seconds since 1970");
  }
  job.set("DeferralTime", time);
}

void set_notification(Draft& job) {
  const std::optional<Given> notification = job.value("notification");
  if (notification) {
    const auto when =
        static_cast<int>(notification->one_of({"Never", "Always", "Complete", "Error", "Start"}));
    job.set("JobNotification", when);
    if (when == 0) return;  // That is how a DAG silences its nodes.
  }
  const std::optional<Given> command = job.value("notify_command");
  if (command)
    job.set("NotifyCommand", command->text.starts_with('"') ? new_syntax_words(*command) : command->text);
  if (const std::optional<Given> given = job.value("notify_on")) {
    const std::string words{unquoted(given->text)};
    if (!Occasions::parse(words)) given->fail_to_be(fmt::format("some of {}", Occasions::known_words));
    job.set("NotifyOn", words);
  } else if (command && !notification) {
    job.set("NotifyOn", "end");
  }
}

std::optional<std::string> account_name(Draft& job, std::string_view command) {
  const std::optional<Given> given = job.value(command);
  if (given && given->text.find_first_of(text::blanks) != std::string::npos) given->fail_to_be("one word");
  return given ? std::optional{given->text} : std::nullopt;
}

void set_accounting(Draft& job) {
  std::optional<std::string> group = account_name(job, "accounting_group");
  const std::optional<std::string> stated_user = account_name(job, "accounting_group_user");
  const bool is_nice = job.boolean("nice_user") == true;
  if (is_nice && group) job.set("NiceUser", true);
  if (is_nice && !group) group = "nice-user";
  if (!group && !stated_user) return;
  const std::string user = stated_user.value_or(job.identity().owner);
  if (group) job.set("AcctGroup", *group);
  job.set("AcctGroupUser", user);
  job.set("AccountingGroup", group ? fmt::format("{}.{}", *group, user) : user);
}

void set_jobs_per_machine(Draft& job) {
  const std::optional<Given> given = job.value("max_jobs_per_machine");
  if (!given) return;
  const std::int64_t most = job.integer(*given);
  if (most < 1) given->fail_to_be("1 or more", "leave it out for no limit");
  job.set("MaxJobsPerMachine", most);
}

/// The lists under a command's two names add up, so that a flag does not undo what the file says.
void set_prerequisites(Draft& job) {
  for (const auto& [command, attribute] : {std::pair{"after", "RoostAfter"},
                                           {"after_any", "RoostAfterAny"},
                                           {"after_start", "RoostAfterStart"},
                                           {"after_failure", "RoostAfterFailure"}}) {
    std::vector<std::string> lists;
    for (const Name* name : job.index().spellings_of(command)) {
      if (const std::optional<Given> given = job.value(*name)) lists.emplace_back(unquoted(given->text));
    }
    if (!lists.empty()) job.set(attribute, text::join(lists, " "));
  }
}

constexpr Rule rules[] = {
    {"JobStatus HoldReason HoldReasonCode", set_status},
    {"OnExitRemove OnExitHold JobMaxRetries JobSuccessExitCode", set_exit_policy},
    {"KillSig", set_kill_signal},
    {"DeferralTime", set_deferral},
    {"JobNotification NotifyOn NotifyCommand", set_notification},
    {"AcctGroup AcctGroupUser AccountingGroup NiceUser", set_accounting},
    {"MaxJobsPerMachine", set_jobs_per_machine},
    {"RoostAfter RoostAfterAny RoostAfterStart RoostAfterFailure", set_prerequisites},
};

}  // namespace

std::span<const Rule> policy_rules() { return rules; }

}  // namespace roost::submit
