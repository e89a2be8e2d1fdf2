#include "cli/wait.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "cli/advice.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/dag_views.h"
#include "cli/foreground.h"
#include "cli/reports.h"
#include "cli/unawaited.h"
#include "cli/waiter.h"
#include "cli/wording.h"
#include "client/dags.h"
#include "protocol/phases.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using Clock = std::chrono::steady_clock;
using protocol::Counts;

void report_dag(const DagState& state, const std::string& id, const Counts& driver, bool timed_out) {
  term::Output out{STDERR_FILENO};
  list_node_troubles(out, state);
  const std::string_view lead = timed_out                          ? "Gave up waiting. "
                                : protocol::unfinished(driver) > 0 ? "Held jobs cannot go on. "
                                                                   : "";
  out.line(fmt::format("{}DAG {}: {}. {}: {}.", lead, id, state_name(overall_phase(driver)),
                       text::counted(state.dag().nodes.size(), "node"), state.counts().describe()));
  out.flush();
  if (driver.failed() == 0) return;
  hint(fmt::format("To see why: roost logs --failed {}", id));
  hint(fmt::format("To resume: roost submit {}", text::printable_shell_word(state.options().files.front())));
}

void report(Jobs& jobs, const Selection& selection, const Counts& counts, bool timed_out) {
  if (selection.job_count() == 1 && total(counts) == 1) {
    if (const auto state = DagState::if_known(jobs, selection.sets().begin()->second))
      return report_dag(*state, selection.ids(), counts, timed_out);
  }
  term::Output out{STDERR_FILENO};
  list_troubles(out, jobs, selection, counts);
  const std::string_view lead = timed_out           ? "Gave up waiting. "
                                : counts.held() > 0 ? "Held jobs cannot go on. "
                                                    : "";
  out.line(
      fmt::format("{}{}: {}.", lead, text::counted(total(counts), "job"), describe(counts, out.display())));
  out.flush();

  if (total(counts) < selection.job_count())
    note(fmt::format("the pool has forgotten how {} did",
                     text::counted(selection.job_count() - total(counts), "job")));
  const auto is_ours_to_change = [&](const auto& entry) {
    return jobs.pool().caller().speaks_for(entry.second);
  };
  if (!std::ranges::all_of(selection.sets(), is_ours_to_change)) return;
  const std::string ids = selection.sets().size() <= 5 ? selection.ids() : "ID";
  if (counts.held() > 0) hint(fmt::format("To let them go on: roost release {}", ids));
  if (counts.failed() == 0) return;
  hint(fmt::format("To see why: roost logs --failed {}", ids));
  hint(fmt::format("To try again: roost retry {}", ids));
}

/// One line, for the latest of the caller's last few sets that asked for far too much.
void tell_of_excess(Jobs& jobs, const Selection& selection) {
  constexpr int most_sets = 5;
  constexpr std::uint32_t sample = 256;
  const std::vector<protocol::Range> ranges = selection.ranges();
  for (auto range = ranges.rbegin(); range != ranges.rend() && range - ranges.rbegin() < most_sets; ++range) {
    const protocol::SetInfo& set = selection.sets().at(range->set);
    if (client::is_dag_driver(set)) continue;
    if (!jobs.pool().caller().owns(set) || range->end - range->first < set.job_count()) continue;
    // The first jobs clear most sets, which saves reading the rest.
    const Selection whole = Selection::of({&set, 1});
    std::string excess = excess_of(Survey::of(jobs, whole, sample));
    if (!excess.empty() && set.job_count() > sample) excess = excess_of(Survey::of(jobs, whole));
    if (excess.empty()) continue;
    return note(fmt::format("hint: {0} {1} {2}; `roost report {1}` says what to ask for",
                            set.job_count() == 1 ? "job" : "set", set_id(set), excess));
  }
}

void print_result(const Selection& selection, const Json& counts, bool succeeded, bool timed_out) {
  const Json result = Json::object({{"succeeded", Json::boolean(succeeded)},
                                    {"timed_out", Json::boolean(timed_out)},
                                    {"job_count", selection.job_count()},
                                    {"counts", counts}});
  fmt::print("{}\n", result.text());
}

void outlast_outages(client::Pool& pool, const WaitOptions& options) {
  pool.outlast_outages(options.timeout ? Clock::now() + *options.timeout : Clock::time_point::max());
}

/// For when the time ran out during an outage.
int give_up(const Selection& selection, const WaitOptions& options, std::string_view why) {
  if (options.json) print_result(selection, {}, false, true);
  note(fmt::format("gave up waiting{}", why));
  return timed_out_status;
}

int wait(const Arguments& arguments) {
  WaitOptions options{arguments.duration("timeout"), arguments.has("through-holds"), arguments.has("json")};
  const Clock::time_point start = Clock::now();
  client::Pool pool;
  outlast_outages(pool, options);
  const auto& ids = arguments.operands();
  Selection selection;
  try {
    selection = ids.empty() ? unawaited_sets(pool) : Selection::named(pool, ids);
  } catch (const client::ControllerAway& away) {
    return give_up(selection, options, fmt::format(": {}", away.what()));
  }
  if (options.timeout) *options.timeout -= std::chrono::floor<std::chrono::seconds>(Clock::now() - start);
  return wait_and_report(pool, selection, options);
}

constexpr Flag flags[] = {
    {"timeout", "TIME", "Give up after this long, with exit status 124; the jobs go on", 't'},
    {"through-holds", "", "Go on waiting when only held jobs are left"},
    json_flag,
};

constexpr Example examples[] = {
    {"roost wait", "Wait for all of your jobs"},
    {"roost wait 12 && ./plot results/", "Go on only if all of set 12 succeeded"},
};

}  // namespace

int wait_and_report(client::Pool& pool, const Selection& selection, const WaitOptions& options) try {
  outlast_outages(pool, options);
  bool timed_out = false;
  try {
    timed_out = !selection.empty() && !await_jobs(pool, selection, options);
  } catch (const client::PoolStopped&) {
    if (!pool.home().is_shared()) throw;
    return give_up(selection, options, ", with the system pool still not running");
  }
  Jobs jobs{pool};
  const Counts counts = jobs.count(selection);
  const bool succeeded = counts.succeeded() == selection.job_count();
  if (options.json) {
    print_result(selection, counts_json(counts), succeeded, timed_out);
  } else if (selection.empty()) {
    note("there are no jobs to wait for");
  } else {
    report(jobs, selection, counts, timed_out);
    if (!timed_out) tell_of_excess(jobs, selection);
  }
  if (!timed_out) mark_awaited(pool.home(), selection);
  return succeeded ? 0 : timed_out ? timed_out_status : 1;
} catch (const client::ControllerAway& away) {
  return give_up(selection, options, fmt::format(": {}", away.what()));
}

constexpr Command wait_command{
    .name = "wait",
    .elsewhere = "progress watch",
    .summary = "Wait for jobs to finish, and say how they did",
    .operands = "[ID...]",
    .description =
        "Without an id, it is about your jobs in the queue and every set of yours that you have not waited "
        "for or cancelled, finished or not. Ctrl-C leaves the jobs running.\n"
        "The exit status is 0 only if every job succeeded. When only held jobs are left, and no "
        "periodic_release will let them go, it lists them and exits with 1.\n"
        "It ends with a hint if a set asked for far more than it used.",
    .flags = flags,
    .examples = examples,
    .run = wait,
};

}  // namespace roost::cli
