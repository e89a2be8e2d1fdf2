// Joins a Plan to the pool, the scripts and the files.
#include "dagman/driver.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include <fmt/core.h>

#include "ads/values.h"
#include "classad/formats.h"
#include "dag/rescue.h"
#include "dagman/outset.h"
#include "dagman/reports.h"
#include "dagman/scripts.h"
#include "dagman/side_file.h"
#include "dagman/submitter.h"
#include "model/version.h"
#include "os/error.h"
#include "os/exists.h"
#include "os/signals.h"
#include "text/strings.h"

namespace roost::dagman {
namespace {

using namespace std::chrono_literals;
using enum DebugLog::Level;

/// The halt file may be removed on another machine, of which the kernel would not tell us.
constexpr Duration glance_while_halted = 1s;

/// Becomes readable at the signal that the driver's job is removed with.
os::File catch_removal() { return os::catch_signals(os::signal_set({SIGUSR1})); }

SetId own_set() {
  const char* path = std::getenv("_CONDOR_JOB_AD");
  if (path == nullptr)
    throw std::runtime_error{"this program runs as a job. To submit a DAG: roost submit FILE.dag"};
  return static_cast<SetId>(
      ads::integer_of(classad::parse_ads(os::read_file(path)).at(0), "ClusterId").value_or(0));
}

class Driver {
 public:
  Driver(const dag::Options& options, const dag::Dag& dag, const QueuedJob& job, dag::Progress progress,
         PoolLink& pool, DebugLog& log, int removal)
      : options_{options},
        dag_{dag},
        files_{options},
        job_{job},
        pool_{pool},
        log_{log},
        removal_{removal},
        plan_{dag, std::move(progress)},
        journal_{dag, dag::progress_path(options)},
        diary_{options, dag, log},
        scripts_{dag, journal_.path()},
        submitter_{options, dag, job, plan_, pool, diary_, log},
        reports_{options, dag, plan_, pool, diary_, log} {}

  int run(bool is_recovery) {
    log_.say(normal, fmt::format("Dag contains {} total jobs\nNumber of pre-completed nodes: {}",
                                 plan_.node_count(), plan_.count(NodeStatus::done)));
    diary_.tell_of_driver(fmt::format("DAGMAN_STARTED {}.0", job_.set.id()));
    is_recovery ? recover() : take_news();
    while (!plan_.progress().exit_status) take_turn();
    carry_out();
    return finish(*plan_.progress().exit_status);
  }

 private:
  void recover() {
    diary_.tell_of_driver("RECOVERY_STARTED");
    log_.say(normal, "Running in RECOVERY mode... >>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>");
    take_news();
    log_.say(normal, "...done with RECOVERY mode <<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<");
    diary_.tell_of_driver("RECOVERY_FINISHED");
  }

  void take_turn() {
    plan_.advance(look_for_halt_file());
    if (plan_.progress().exit_status) return;
    carry_out();  // A script's result is recorded as that of its node's status, so that goes first.
    start_scripts();
    const bool has_submitted = submitter_.submit_some(current_time());
    const bool may_have_more = carry_out() || has_submitted;

    const Time now = current_time();
    std::optional<Time> next =
        sooner(reports_.update(now), sooner(plan_.next_deadline(), submitter_.next_attempt()));
    if (is_halted_) next = sooner(next, now + glance_while_halted);
    log_.flush();
    await(may_have_more ? now : next);
  }

  bool look_for_halt_file() {
    const bool is_there = os::exists(files_.halt);
    if (std::exchange(is_halted_, is_there) == is_there) return is_there;
    log_.say(error, is_there ? fmt::format("DAG is halted because halt file {} exists", files_.halt)
                             : "DAG going from halted to not halted");
    reports_.note_change();
    return is_there;
  }

  void start_scripts() {
    while (const std::optional<ScriptRun> run = plan_.next_script(current_time())) {
      // One that could not be started may have led to another, which must be recorded first.
      if (const auto failed = scripts_.start(*run, words_of(dag_, plan_, *run))) return tell_plan(*failed);
    }
  }

  void tell_plan(const Scripts::Ended& script) {
    plan_.on_script_ended(script.run, script.result, script.trouble, current_time());
  }

  void take_news() {
    for (const protocol::Stretch& news : pool_.take_news(plan_.census())) plan_.on_news(news);
  }

  void await(std::optional<Time> deadline) {
    std::vector<pollfd> watched{{removal_, POLLIN}, {pool_.news_socket(), POLLIN}};
    for (const int script : scripts_.descriptors()) watched.push_back({script, POLLIN});
    const Duration wait = deadline ? std::clamp<Duration>(*deadline - current_time(), 0ms, 1h) : -1ms;
    ::poll(watched.data(), watched.size(), static_cast<int>(wait.count()));
    // Scripts get the same signal after us, and must not be taken to have failed of it.
    if (os::next_signal(removal_)) {
      log_.say(error, "Received SIGUSR1");
      plan_.on_removal();
    }
    if (watched[1].revents != 0) take_news();
    for (const pollfd& script : std::span{watched}.subspan(2)) {
      if (script.revents == 0) continue;
      if (const std::optional<Scripts::Ended> ended = scripts_.collect(script.fd)) tell_plan(*ended);
    }
  }

  /// Returns whether there was anything to do.
  bool carry_out() {
    const Effects effects = plan_.take_effects();
    diary_.tell(effects.happenings);
    if (effects.kills_scripts) {
      log_.say(error, "Aborting DAG...");
      scripts_.kill_all();
    }
    if (effects.writes_rescue) diary_.tell_failures(plan_);
    write_standings(effects);
    if (const std::error_code fault = journal_.record(plan_.progress(), effects, current_time()))
      log_.say(error, fmt::format("Warning: cannot write {}: {}", journal_.path(), fault.message()));
    diary_.flush();
    pool_.remove(effects.removals, reason_for_removal());
    const bool is_news = !effects.changed.empty() || !effects.happenings.empty() || effects.has_new_status;
    if (is_news) reports_.note_change();
    return is_news;
  }

  std::string reason_for_removal() const {
    return plan_.progress().exit_status ? "DAG Complete: its SERVICE nodes are removed."
           : plan_.progress().stopped_with
               ? "DAG Abort: DAG is exiting and writing rescue file."
               : "Node Error: a job of this DAG node has failed, or was held too often.";
  }

  void write_standings(const Effects& effects) try {
    if (!effects.writes_rescue && effects.save_points.empty()) return;
    std::vector<dag::Standing> standings;
    for (const dag::NodeProgress& node : plan_.progress().nodes)
      standings.push_back({node.status == NodeStatus::done, node.status == NodeStatus::failed, node.retry});
    if (effects.writes_rescue) {
      const std::string path = dag::write_rescue_file(options_, dag_, standings);
      if (!path.empty()) log_.say(error, fmt::format("Writing Rescue DAG to {}...", path));
    }
    for (const NodeIndex node : effects.save_points)
      dag::write_save_point(options_, dag_, standings, dag_.save_points.at(node));
  } catch (const std::system_error& fault) {
    log_.say(error, fmt::format("ERROR: {}", fault.what()));
    keeps_lock_ = keeps_lock_ || effects.writes_rescue;
  }

  int finish(int exit_status) {
    scripts_.kill_all();
    if (exit_status == 0) log_.say(normal, "All jobs Completed!");
    reports_.finish(job_.set.parent(), current_time());
    diary_.tell_of_driver(fmt::format("DAGMAN_FINISHED {}", exit_status));
    diary_.flush();
    if (!keeps_lock_) ::unlink(files_.lock.c_str());
    return exit_status;
  }

  const dag::Options& options_;
  const dag::Dag& dag_;
  const dag::SideFiles files_;
  const QueuedJob& job_;
  PoolLink& pool_;
  DebugLog& log_;
  int removal_;

  Plan plan_;
  Journal journal_;
  Diary diary_;
  Scripts scripts_;
  Submitter submitter_;
  Reports reports_;
  bool is_halted_ = false;
  /// For want of a rescue file, the next driver is to carry on from FILE.progress.
  bool keeps_lock_ = false;
};

int drive(const dag::Options& options, SetId id, int removal, DebugLog& log) {
  PoolLink pool{id, [&](const std::string& trouble) {
                  log.say(error, trouble);
                  log.flush();
                }};
  const std::optional<QueuedJob> job = pool.find_job(id);
  if (!job) throw std::runtime_error{fmt::format("job {}.0 is not in the pool that ROOST_HOME leads to", id)};
  log.say(normal, fmt::format("Parsing {} ...", text::join(options.files, " ")));
  dag::Dag dag = dag::read(options);
  Outset outset = find_outset(options, dag, *job, pool, log);
  for (const macro::Diagnostic& warning : dag.warnings) log.say(error, macro::render(warning));
  return Driver{options, dag, *job, std::move(outset.progress), pool, log, removal}.run(outset.is_recovery);
}

}  // namespace

int run_driver(std::span<const std::string_view> arguments) {
  const os::File removal = catch_removal();
  const SetId id = own_set();
  const dag::Options options = dag::from_arguments(arguments);
  // Sub-DAGs and scripts may run in other folders.
  if (std::getenv("ROOST_HOME") != nullptr) ::setenv("ROOST_HOME", Home::locate().path().c_str(), 1);

  DebugLog log{dag::SideFiles{options}.debug, options.debug_level};
  const std::string rule(54, '*'), name = fmt::format("condor_scheduniv_exec.{}.0", id);
  log.say(always, fmt::format("{0}\n** {1} (CONDOR_DAGMAN) STARTING UP\n** roost-dag {2}\n** PID = {3}\n{0}",
                              rule, name, version(), ::getpid()));
  log.flush();
  int exit_status = exit_failed;
  try {
    exit_status = drive(options, id, removal.fd(), log);
  } catch (const std::exception& fault) {
    log.say(always, fmt::format("ERROR: {}", fault.what()));
    fmt::print(stderr, "{}\n", fault.what());
  }
  log.say(always, fmt::format("**** {} (condor_DAGMAN) pid {} EXITING WITH STATUS {}", name, ::getpid(),
                              exit_status));
  log.flush();
  return exit_status;
}

}  // namespace roost::dagman
