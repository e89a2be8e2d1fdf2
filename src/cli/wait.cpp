#include "cli/wait.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ads/values.h"
#include "ads/wishes.h"
#include "cli/advice.h"
#include "cli/arguments.h"
#include "cli/card_state.h"
#include "cli/commands.h"
#include "cli/dag_views.h"
#include "cli/foreground.h"
#include "cli/reports.h"
#include "cli/unawaited.h"
#include "cli/whereabouts.h"
#include "cli/wording.h"
#include "client/cards.h"
#include "client/dags.h"
#include "client/jobs.h"
#include "protocol/phases.h"
#include "term/progress.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using protocol::Counts;

constexpr Duration redraw_interval = 200ms;
/// Without a bar there is nothing to do between looks for jobs that are stuck.
constexpr Duration first_look = 1s;
constexpr Duration longest_between_looks = 30s;

bool is_standstill(const protocol::Obstacle& obstacle) {
  return obstacle.kind() == protocol::Obstacle::DRAINING || obstacle.kind() == protocol::Obstacle::TROUBLE;
}

class Waiter {
 public:
  Waiter(client::Pool& pool, const Selection& selection, const WaitOptions& options)
      : pool_{pool}, selection_{selection}, options_{options}, total_{selection.job_count()} {}

  /// Returns false if the time ran out.
  bool wait() {
    protocol::Watch watch;
    *watch.mutable_selection() = selection_.message();
    while (true) {
      watch.set_timeout_ms(static_cast<std::uint32_t>(next_pause().count()));
      const Counts left = *watch.mutable_seen() = pool_.watch(watch);
      if (protocol::unfinished(left) == 0) return true;
      if (protocol::active(left) == 0 && !options_.through_holds && !awaits_release(selection_)) return true;
      if (options_.timeout && elapsed() >= *options_.timeout) return false;
      if (elapsed() >= next_look_) look(left);
      if (stalled_looks_ > 1 && !options_.through_holds) return true;
      if (bar_.is_visible() && !draw_dag()) draw(left);
    }
  }

 private:
  Duration elapsed() const { return std::chrono::floor<Duration>(Clock::now() - start_); }

  Duration next_pause() const {
    Duration pause = bar_.is_visible() ? redraw_interval : next_look_ - elapsed();
    if (options_.timeout) pause = std::min(pause, *options_.timeout - elapsed());
    return std::max(pause, 1ms);
  }

  /// Whether the periodic_release of some held job is true, or will be in time.
  bool awaits_release(const Selection& selection) {
    bool awaits = false;
    Jobs jobs{pool_};
    client::for_each_stretch(
        pool_, client::Listing::queue, selection.message(), [&](const protocol::Stretch& some) {
          const protocol::JobRecord& record = some.record();
          // A job that is no longer held has been released since the daemon's answer.
          awaits =
              record.phase() == protocol::HELD
                  ? ads::will_be_released(jobs.make(protocol::first_job(some), record).ad, record, jobs.now())
                  : !protocol::is_finished(record.phase());
          return !awaits;
        });
    return awaits;
  }

  void look(const Counts& left) {
    next_look_ = elapsed() + std::min(elapsed(), longest_between_looks);
    why_waiting_.clear();
    if (left.running() > 0 || left.cancelling() > 0) look_at_machines();
    look_for_obstacles(selection_, left);
    std::uint32_t stalled = 0;
    for (const auto& [id, set] : selection_.sets()) {
      if (!client::is_dag_driver(set)) continue;
      const NodeJobs nodes{pool_, id};
      if (nodes.selection.empty()) continue;
      look_for_obstacles(nodes.selection, nodes.counts);
      if (protocol::active(nodes.counts) == 0 && !awaits_release(nodes.selection) && !is_busy(set)) ++stalled;
    }
    stalled_looks_ = stalled > 0 && stalled == protocol::active(left) ? stalled_looks_ + 1 : 0;
  }

  /// Whether a DAG with only held jobs may yet go on by itself.
  bool is_busy(const protocol::SetInfo& driver) {
    Jobs jobs{pool_};
    const std::optional<DagState> state = DagState::if_known(jobs, driver);
    if (!state) return true;
    for (dag::NodeIndex node = 0; node < state->dag().nodes.size(); ++node) {
      const NodeState its = state->state(node);
      if (its == NodeState::pre_script || its == NodeState::post_script ||
          (its == NodeState::held && state->dag().nodes[node].hold))
        return true;
      if (its == NodeState::running &&
          state->dag().nodes[node].description->kind == dag::Description::Kind::subdag) {
        const Selection inner = Selection::known(pool_, {state->set(node)});
        if (inner.empty() || is_busy(inner.sets().begin()->second)) return true;
      }
    }
    return false;
  }

  /// Says, once each, what would keep us here for ever.
  void look_for_obstacles(const Selection& selection, const Counts& left) {
    if (left.running() > 0) return;
    Jobs jobs{pool_};
    SetId last_set = 0;
    protocol::Selection waiting;
    client::for_each_stretch(
        pool_, client::Listing::queue, selection.message(), [&](const protocol::Stretch& some) {
          const protocol::Phase phase = some.record().phase();
          const bool is_obstacle = phase == (left.waiting() > 0 ? protocol::WAITING : protocol::HELD);
          if (!is_obstacle || std::exchange(last_set, some.set()) == some.set()) return true;
          const JobId id = protocol::first_job(some);
          if (phase == protocol::HELD) {
            say_once(fmt::format("job {} is held: {}", to_string(id), reason_and_remedy(id, some.record())));
          } else {
            client::add_job(waiting, id);
            if (const std::string setback = setback_of(some.record()); !setback.empty())
              say_once(fmt::format("job {} {}", to_string(id), setback));
          }
          return true;
        });
    for (const auto& [id, why] : jobs.explain(waiting)) {
      if (why.never()) {
        say_once(fmt::format("job {} {}", to_string(id), jobs.reason(why)));
      } else if (is_standstill(why.obstacle())) {
        say_once("no job starts for now: " + jobs.reason(why));
      } else if (why.obstacle().kind() == protocol::Obstacle::GPU_TROUBLE) {
        say_once(jobs.reason(why));
      } else if (why_waiting_.empty()) {
        why_waiting_ = jobs.reason(why);
      }
    }
  }

  /// Tells of one job of a set for each kind of warning, since its siblings will do as it does.
  void look_at_machines() {
    if (!may_have_warnings_) return;
    const protocol::PoolInfo info = pool_.describe();
    may_have_warnings_ = client::has_real_cards(info) || client::is_cluster(info);
    const protocol::RangeSet ours{selection_.message()};
    for (const protocol::PoolInfo::NodeStatus& machine : info.nodes()) {
      for (const protocol::Stretch& job : machine.runs()) {
        if (ours.overlap(protocol::range_of(job)).empty()) continue;
        if (!client::is_in_contact(machine) && cut_off_sets_.insert(job.set()).second)
          say_once(fmt::format("job {}: {}", to_string(protocol::first_job(job)),
                               contact_warning(job.record(), machine, client::time_in(info))));
        if (!has_gpu_warning(job.record())) continue;
        const protocol::GpuWatch& watch = job.record().run().gpus();
        const bool tells_idle = watch.is_idle() && idle_sets_.insert(job.set()).second;
        const bool tells_wrong = !watch.wrong_card().empty() && straying_sets_.insert(job.set()).second;
        if (tells_idle || tells_wrong)
          say_once(fmt::format("job {}: {}", to_string(protocol::first_job(job)),
                               gpu_warning(job.record(), info)));
      }
    }
  }

  void say_once(const std::string& message) {
    if (!said_.insert(message).second) return;
    bar_.clear();
    note(message);
  }

  /// Returns false unless the selection is one DAG whose driver has counted its nodes.
  bool draw_dag() {
    const protocol::SetInfo& set = selection_.sets().begin()->second;
    if (total_ != 1 || !client::is_dag_driver(set)) return false;
    const Job driver = Jobs{pool_}.fetch({set.id(), 0});
    const auto nodes = ads::integer_of(driver.ad, "DAG_NodesTotal");
    if (nodes.value_or(0) <= 0) return false;
    Counts counts = NodeJobs{pool_, set.id()}.counts;
    counts.set_failed(static_cast<std::uint32_t>(ads::integer_of(driver.ad, "DAG_NodesFailed").value_or(0)));
    bar_.show(ads::integer_of(driver.ad, "DAG_NodesDone").value_or(0), *nodes, describe(counts));
    return true;
  }

  void draw(Counts left) {
    const std::uint64_t done = total_ - protocol::unfinished(left);
    if (!first_drawn_) first_drawn_ = {done, elapsed()};
    if (done != done_ && selection_.has_whole_sets()) failed_ = Jobs{pool_}.count(selection_).failed();
    if (std::exchange(done_, done) != done) last_finish_ = elapsed();

    const std::string outlook = left.running() == 0 && left.waiting() > 0 ? why_waiting_ : time_left(left);
    left.set_failed(failed_);
    bar_.show(static_cast<std::int64_t>(done), static_cast<std::int64_t>(total_),
              describe(left) + (outlook.empty() ? "" : "; " + outlook));
  }

  /// From the rate so far, once a whole round of jobs has been seen to finish.
  std::string time_left(const Counts& left) const {
    const auto [done_at_first, first_time] = *first_drawn_;
    const std::uint64_t seen = done_ - std::min(done_, done_at_first);
    if (seen < std::max(left.running(), 2U) || left.waiting() == 0) return "";
    const auto each = std::chrono::duration<double>{last_finish_ - first_time} / static_cast<double>(seen);
    const auto estimate = each * protocol::active(left) - (elapsed() - last_finish_);
    if (estimate < 1s) return "";
    return fmt::format("about {} left",
                       text::format_duration(std::chrono::round<std::chrono::seconds>(estimate)));
  }

  client::Pool& pool_;
  const Selection& selection_;
  WaitOptions options_;
  std::uint64_t total_;
  Clock::time_point start_ = Clock::now();

  Duration next_look_ = first_look;
  /// Looks in a row at which all that is left were DAGs with only held jobs. One may fall between two nodes.
  int stalled_looks_ = 0;
  std::set<std::string> said_;
  std::string why_waiting_;
  bool may_have_warnings_ = true;
  std::set<SetId> idle_sets_, straying_sets_, cut_off_sets_;

  term::ProgressBar bar_;
  std::optional<std::pair<std::uint64_t, Duration>> first_drawn_;
  std::uint64_t done_ = 0;
  std::uint32_t failed_ = 0;
  Duration last_finish_{};
};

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
    timed_out = !selection.empty() && !Waiter{pool, selection, options}.wait();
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
  for (const auto& [set, first, end] : selection.ranges()) {
    if (!timed_out && first == 0 && end >= selection.sets().at(set).job_count())
      mark_awaited(pool.home(), selection.sets().at(set));
  }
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
        "for, "
        "finished or not. Ctrl-C leaves the jobs running.\n"
        "The exit status is 0 only if every job succeeded. When only held jobs are left, and no "
        "periodic_release will let them go, it lists them and exits with 1.\n"
        "It ends with a hint if a set asked for far more than it used.",
    .flags = flags,
    .examples = examples,
    .run = wait,
};

}  // namespace roost::cli
