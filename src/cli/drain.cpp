#include "cli/drain.h"

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/node_table.h"
#include "cli/selection.h"
#include "cli/wording.h"
#include "client/jobs.h"
#include "term/output.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using Machine = client::NodeStatus;
using Names = std::vector<std::string_view>;

constexpr std::uint32_t look_again_ms = 1000;

/// When the job is gone at the latest, if it has a time limit. That includes the time it gets to stop.
std::optional<Time> deadline_of(const protocol::JobRecord& record, Time now) {
  const protocol::Run& run = record.run();
  std::optional<Time> deadline;
  if (run.limits().run_ms() > 0) deadline = from_millis(run.started_at() + run.limits().run_ms());
  if (run.limits().execute_ms() > 0 && record.phase() != protocol::SUSPENDED) {
    const Time start = run.state().executing_at() != 0 ? from_millis(run.state().executing_at()) : now;
    const Time end =
        start + Duration{run.limits().execute_ms() + (record.suspensions() > 0 ? record.suspended_ms() : 0)};
    deadline = std::min(end, deadline.value_or(end));
  }
  if (deadline) *deadline += Duration{run.limits().grace_ms()};
  return deadline;
}

/// The machines that the command is about, and what still runs on them. No names are all machines.
struct Outlook {
  Outlook(const protocol::PoolInfo& pool, const Names& named) : now{client::time_in(pool)} {
    for (const Machine* machine : nodes_named(pool, named)) add(*machine);
  }

  void add(const Machine& machine) {
    names.push_back(machine.node().name());
    if (machine.has_drain()) ++drained;
    if (client::is_controller(machine)) has_controller = true;
    if (!client::is_in_contact(machine) && jobs_on(machine) > 0) silent.push_back(names.back());
    running += machine.slotless_runs();
    for (const protocol::Stretch& job : machine.runs()) {
      if (!jobs.insert(protocol::first_job(job)).second) continue;
      ++running;
      const auto deadline = deadline_of(job.record(), now);
      if (!deadline) continue;
      ++limited;
      last_deadline = std::max(last_deadline, *deadline);
    }
  }

  std::string machines() const { return client::list_of_names(names); }

  Time now, last_deadline;
  /// The silent ones had jobs when contact was lost.
  std::vector<std::string> names, silent;
  std::size_t drained = 0, running = 0, limited = 0;
  bool has_controller = false;
  std::set<JobId> jobs;
};

std::string running_sentence(const Outlook& outlook) {
  const std::size_t running = outlook.running, unlimited = running - outlook.limited;
  if (running == 0) return "No job is running.";
  const std::string count =
      fmt::format("{} still {}", text::counted(running, "job"), running == 1 ? "runs" : "run");
  if (outlook.limited == 0) return count + ", with no time limit.";
  const auto left = std::chrono::ceil<std::chrono::seconds>(outlook.last_deadline - outlook.now);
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

/// A drain is mostly for work on the machine that one is logged in to, so in a cluster no name means that
/// one.
Names machines_meant(const Arguments& arguments, std::span<const std::string_view> typed,
                     const protocol::PoolInfo& pool) {
  if (arguments.has("all") && !typed.empty()) throw arguments.misuse("give either --all or names");
  client::require_nodes(pool, typed);
  if (!typed.empty() || arguments.has("all") || !client::is_cluster(pool))
    return {typed.begin(), typed.end()};
  return {client::name_of_this_node(pool)};
}

protocol::PoolInfo set_drain(client::Pool& pool, const Arguments& arguments, const Names& names,
                             bool drains) {
  protocol::Request request;
  protocol::SetDrain& order = *request.mutable_set_drain();
  order.set_drains(drains);
  for (const std::string_view name : names) order.add_nodes(std::string{name});
  order.set_reason(std::string{arguments.value("reason").value_or("")});
  protocol::PoolInfo after = pool.call(request).pool();
  if (after.nodes().empty())
    throw std::runtime_error{"the pool has no machine now. `roost doctor` says why."};
  return after;
}

/// A new controller lists its own machine once it has met the keeper, and there may be jobs meanwhile. Any
/// other machine that is no longer listed was removed.
Outlook await_last_job(client::Pool& pool, Outlook outlook) {
  const std::vector<std::string> awaited = outlook.names;
  const bool awaits_controller = outlook.has_controller;
  protocol::Watch watch;
  watch.set_timeout_ms(look_again_ms);
  while (outlook.running > 0 || outlook.has_controller != awaits_controller) {
    watch.clear_selection();
    for (const JobId job : outlook.jobs) client::add_job(*watch.mutable_selection(), job);
    *watch.mutable_seen() = pool.watch(watch);
    outlook = Outlook{pool.describe(), {awaited.begin(), awaited.end()}};
    if (outlook.drained < outlook.names.size())
      throw std::runtime_error{"someone has ended the drain with `roost resume`"};
  }
  return outlook;
}

/// What follows `roost resume` to end this drain, wherever it is typed.
std::string resume_words(const protocol::PoolInfo& pool, const Names& names) {
  if (!client::is_cluster(pool)) return "";
  if (names.empty()) return " --all";
  return names.size() == 1 ? ' ' + text::printable_shell_word(names.front()) : " NAME...";
}

int drain(const Arguments& arguments) { return drain_nodes(arguments, arguments.operands()); }
int resume(const Arguments& arguments) { return resume_nodes(arguments, arguments.operands()); }

constexpr Flag drain_flags[] = {drain_reason_flag, drain_wait_flag, all_nodes_flag, json_flag};
constexpr Flag resume_flags[] = {all_nodes_flag, json_flag};

constexpr Example drain_examples[] = {{"roost drain --reason 'new kernel' --wait && sudo reboot",
                                       "Reboot once the running jobs have finished"}};
constexpr Example resume_examples[] = {{"roost resume", "The maintenance is over"}};

}  // namespace

int drain_nodes(const Arguments& arguments, std::span<const std::string_view> names) {
  client::Pool pool;
  if (arguments.has("wait")) pool.outlast_outages();
  const protocol::PoolInfo before = pool.describe();
  if (!names.empty() && !arguments.has("reason") && client::find_node(before, names.back()) == nullptr) {
    const std::string problem = client::no_such_node(before, names.back());
    throw arguments.misuse(problem.ends_with('?') ? problem
                                                  : problem + "; to say why you drain it, use --reason");
  }
  const Names meant = machines_meant(arguments, names, before);
  Outlook outlook{set_drain(pool, arguments, meant, true), meant};
  const bool is_json = arguments.has("json");
  if (!is_json) {
    fmt::print("Draining {}: no job starts{} until `roost resume{}`.\n{}\n", outlook.machines(),
               client::is_cluster(before) ? " there" : "", resume_words(before, meant),
               running_sentence(outlook));
    term::flush_stdout();
  }
  if (names.empty() && !meant.empty())
    note("the other machines carry on; `roost drain --all` drains them too");
  if (!outlook.silent.empty()) {
    note(fmt::format("there is no contact with {}, whose jobs count as running until their leases end",
                     client::list_of_names(outlook.silent)));
  }
  if (arguments.has("wait") && outlook.running > 0) {
    outlook = await_last_job(pool, std::move(outlook));
    if (!is_json) fmt::print("The last job has ended.\n");
  }
  if (is_json) print_json(outlook);
  return 0;
}

int resume_nodes(const Arguments& arguments, std::span<const std::string_view> names) {
  client::Pool pool;
  const protocol::PoolInfo before = pool.describe();
  if (!names.empty() && client::find_node(before, names.front()) == nullptr && parse_range(names.front()))
    throw arguments.misuse("this ends a drain; held jobs go on with `roost release`");
  const Names meant = machines_meant(arguments, names, before);
  const protocol::PoolInfo after = set_drain(pool, arguments, meant, false);
  const Outlook outlook{after, meant};
  if (arguments.has("json")) {
    print_json(outlook);
  } else if (Outlook{before, meant}.drained > 0) {
    fmt::print("Jobs start again on {}.\n", outlook.machines());
  } else {
    fmt::print("There was no drain on {}.\n", outlook.machines());
  }
  if (const std::size_t others = Outlook{after, {}}.drained; names.empty() && others > 0)
    note(fmt::format("{} still drained; `roost resume --all` ends that",
                     others == 1 ? "another machine is" : fmt::format("{} other machines are", others)));
  return 0;
}

constexpr Command drain_command{
    .name = "drain",
    .elsewhere = "cordon offline maintenance disable",
    .summary = "Start no more jobs, and let the running ones finish",
    .operands = "[MACHINE...]",
    .description =
        "Jobs can still be submitted, and wait. The drain lasts through restarts and reboots, until `roost "
        "resume`. In the system pool this is for administrators.\n"
        "Without a name it drains the machine that it is typed on.",
    .flags = drain_flags,
    .examples = drain_examples,
    .run = drain,
};

constexpr Command resume_command{
    .name = "resume",
    .elsewhere = "undrain uncordon online enable",
    .summary = "End a drain, so that jobs start again",
    .operands = "[MACHINE...]",
    .description =
        "Without a name it is for the machine that it is typed on. In the system pool this is for "
        "administrators. For held jobs, see `roost release`.",
    .flags = resume_flags,
    .examples = resume_examples,
    .run = resume,
};

}  // namespace roost::cli
