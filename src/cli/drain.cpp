// drain and resume.
#include <algorithm>
#include <optional>
#include <vector>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/selection.h"
#include "cli/wording.h"
#include "client/jobs.h"
#include "term/output.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using Machine = protocol::PoolInfo::NodeStatus;

constexpr std::uint32_t look_again_ms = 1000;

/// When the job is gone at the latest, if it has a time limit. That includes the time it gets to stop.
std::optional<Time> deadline_of(const protocol::JobRecord& record) {
  const protocol::Run& run = record.run();
  std::optional<Time> deadline;
  if (run.limits().run_ms() > 0) deadline = from_millis(run.started_at() + run.limits().run_ms());
  if (run.limits().execute_ms() > 0 && record.phase() != protocol::SUSPENDED) {
    const Time start =
        run.state().executing_at() != 0 ? from_millis(run.state().executing_at()) : current_time();
    const Time end =
        start + Duration{run.limits().execute_ms() + (record.suspensions() > 0 ? record.suspended_ms() : 0)};
    deadline = std::min(end, deadline.value_or(end));
  }
  if (deadline) *deadline += Duration{run.limits().grace_ms()};
  return deadline;
}

/// The machines that the command is about, and what still runs on them.
struct Outlook {
  Outlook(const protocol::PoolInfo& pool, const Arguments& arguments) {
    const auto& named = arguments.operands();
    for (const Machine& machine : pool.nodes()) {
      if (named.empty() || std::ranges::count(named, machine.node().name()) > 0) add(machine);
    }
  }

  void add(const Machine& machine) {
    names.push_back(machine.node().name());
    if (machine.has_drain()) ++drained;
    running += machine.slotless_runs() + static_cast<std::size_t>(machine.runs_size());
    for (const protocol::Stretch& job : machine.runs()) {
      client::add_job(jobs, protocol::first_job(job));
      const auto deadline = deadline_of(job.record());
      if (!deadline) continue;
      ++limited;
      last_deadline = std::max(last_deadline, *deadline);
    }
  }

  std::string machines() const { return text::printable(text::join(names, ", ")); }

  std::vector<std::string> names;
  std::size_t drained = 0, running = 0, limited = 0;
  Time last_deadline;
  protocol::Selection jobs;
};

std::string running_sentence(const Outlook& outlook) {
  const std::size_t running = outlook.running, unlimited = running - outlook.limited;
  if (running == 0) return "No job is running.";
  const std::string count =
      fmt::format("{} still {}", text::counted(running, "job"), running == 1 ? "runs" : "run");
  if (outlook.limited == 0) return count + ", with no time limit.";
  const auto left = std::chrono::ceil<std::chrono::seconds>(outlook.last_deadline - current_time());
  const std::string end = fmt::format("by {} (in {})", format_time(to_millis(outlook.last_deadline)),
                                      text::format_duration(left));
  if (unlimited == 0)
    return fmt::format("{}; {} {}.", count,
                       running == 1 ? "its time limit ends it" : "their time limits end them", end);
  return fmt::format("{}; time limits end {} of them {}, and {} {} none.", count, outlook.limited, end,
                     unlimited, unlimited == 1 ? "has" : "have");
}

void print_json(const Outlook& outlook) {
  const Json report = Json::object(
      {{"machines", Json::array({outlook.names.begin(), outlook.names.end()})},
       {"drained", Json::boolean(outlook.drained > 0)},
       {"running", outlook.running},
       {"without_time_limit", outlook.running - outlook.limited},
       {"limits_end_at", Json::time(outlook.limited > 0 ? to_millis(outlook.last_deadline) : 0)}});
  fmt::print("{}\n", report.text());
}

Outlook set_drain(client::Pool& pool, const Arguments& arguments, bool drains) {
  protocol::Request request;
  protocol::SetDrain& order = *request.mutable_set_drain();
  order.set_drains(drains);
  for (const std::string_view name : arguments.operands()) order.add_nodes(std::string{name});
  order.set_reason(std::string{arguments.value("reason").value_or("")});
  Outlook outlook{pool.call(request).pool(), arguments};
  if (outlook.names.empty())
    throw std::runtime_error{"the pool has no machine now. `roost doctor` says why."};
  return outlook;
}

/// A machine whose keeper is away may still have jobs, so that does not end the wait.
Outlook await_last_job(client::Pool& pool, const Arguments& arguments, Outlook outlook) {
  const std::size_t machines = outlook.names.size();
  pool.outlast_outages();
  protocol::Watch watch;
  watch.set_timeout_ms(look_again_ms);
  while (outlook.running > 0 || outlook.names.size() < machines) {
    *watch.mutable_selection() = outlook.jobs;
    *watch.mutable_seen() = pool.watch(watch);
    outlook = Outlook{pool.describe(), arguments};
    if (outlook.drained < outlook.names.size())
      throw std::runtime_error{"someone has ended the drain with `roost resume`"};
  }
  return outlook;
}

int drain(const Arguments& arguments) {
  client::Pool pool;
  if (!arguments.operands().empty() && !arguments.has("reason") &&
      Outlook{pool.describe(), arguments}.names.empty()) {
    throw arguments.misuse(fmt::format("the pool has no machine '{}'; to say why you drain it, use --reason",
                                       text::printable(arguments.operands().front())));
  }
  Outlook outlook = set_drain(pool, arguments, true);
  const bool is_json = arguments.has("json");
  if (!is_json) {
    fmt::print("Draining {}: no job starts until `roost resume`.\n{}\n", outlook.machines(),
               running_sentence(outlook));
    term::flush_stdout();
  }
  if (arguments.has("wait") && outlook.running > 0) {
    outlook = await_last_job(pool, arguments, std::move(outlook));
    if (!is_json) fmt::print("The last job has ended.\n");
  }
  if (is_json) print_json(outlook);
  return 0;
}

int resume(const Arguments& arguments) {
  client::Pool pool;
  const Outlook before{pool.describe(), arguments};
  if (before.names.empty() && !arguments.operands().empty() && parse_range(arguments.operands().front()))
    throw arguments.misuse("this ends a drain; held jobs go on with `roost release`");
  const Outlook after = set_drain(pool, arguments, false);
  if (arguments.has("json")) {
    print_json(after);
  } else if (before.drained > 0) {
    fmt::print("Jobs start again on {}.\n", after.machines());
  } else {
    fmt::print("There was no drain on {}.\n", after.machines());
  }
  return 0;
}

constexpr Flag drain_flags[] = {
    {"reason", "TEXT", "Why, for those whose jobs wait", 0, "message note"},
    {"wait", "", "Return only when no job is running", 'w'},
    json_flag,
};
constexpr Flag resume_flags[] = {json_flag};

constexpr Example drain_examples[] = {{"roost drain --reason 'new kernel' --wait && sudo reboot",
                                       "Reboot once the running jobs have finished"}};
constexpr Example resume_examples[] = {{"roost resume", "The maintenance is over"}};

}  // namespace

constexpr Command drain_command{
    .name = "drain",
    .elsewhere = "cordon offline maintenance disable",
    .summary = "Start no more jobs, and let the running ones finish",
    .operands = "[MACHINE...]",
    .description =
        "Jobs can still be submitted, and wait. The drain lasts through restarts and reboots, until `roost "
        "resume`. In the system pool this is for administrators.",
    .flags = drain_flags,
    .examples = drain_examples,
    .run = drain,
};

constexpr Command resume_command{
    .name = "resume",
    .elsewhere = "undrain uncordon online enable",
    .summary = "End a drain, so that jobs start again",
    .operands = "[MACHINE...]",
    .description = "In the system pool this is for administrators. For held jobs, see `roost release`.",
    .flags = resume_flags,
    .examples = resume_examples,
    .run = resume,
};

}  // namespace roost::cli
