#include "keeper/runs.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include "keeper/child.h"
#include "keeper/folders.h"
#include "keeper/supervisor.h"
#include "os/exists.h"
#include "os/processes.h"
#include "os/spawn.h"
#include "os/sync.h"
#include "os/tree.h"
#include "text/strings.h"

namespace roost::keeper {
namespace {

using namespace std::chrono_literals;
using launch::RunRecord;
using launch::RunState;

/// An outcome is usually committed, and forgotten here, within milliseconds.
constexpr auto patience_with_commit = 1s;
constexpr auto longest_gathering = 10ms;
/// To last until the controller has sent more.
constexpr std::size_t enough_standbys = 6;
/// In a stream of short jobs, on a slow disk.
constexpr std::size_t runs_forgotten_at_once = 128;

/// Returns whether any of them was alive.
bool kill_trees(const std::vector<pid_t>& roots) {
  std::vector<pid_t> all = roots;
  for (const pid_t root : roots) std::ranges::copy(os::descendants_of(root), std::back_inserter(all));
  // Or a script that saw its command die would go on to its next line.
  for (const pid_t pid : all) ::kill(pid, SIGSTOP);
  bool any_alive = false;
  for (const pid_t pid : all) {
    const auto status = os::process_status(pid);
    if (status && ::kill(pid, SIGKILL) == 0 && !status->is_zombie) any_alive = true;
  }
  return any_alive;
}

/// What is left of a run whose supervisor died while no keeper was its parent.
std::vector<pid_t> survivors(const RunRecord& record) {
  std::vector<pid_t> found;
  if (!record.marker().empty()) found = os::processes_with_environment(record.marker(), record.uid());
  const auto program = os::process_status(record.program().pid());
  // Another process that has got its pid since would have started later.
  if (program && program->start_ticks <= record.program().start_ticks())
    found.push_back(record.program().pid());
  std::erase(found, ::getpid());  // The run may have started this very pool.
  return found;
}

/// Returns whether any process was alive.
bool kill_remains(const RunRecord& record) {
  if (!record.cgroup().empty()) {
    const Cgroup cgroup{record.cgroup()};
    cgroup.kill();
    if (!cgroup.remove()) return true;
    // Reading environments can hang on a user's mount, and only stagers run outside the cgroup.
    if (record.state().stage() == RunState::EXECUTING) return false;
  }
  return kill_trees(survivors(record));
}

/// A daemon that we started for a job's command becomes our child, as do its helpers.
bool is_of_the_daemon(pid_t pid) {
  const std::vector<std::string> words = os::command_line_of(pid);
  const auto is = [&](const char* program) {
    return !words.empty() && words[0] == os::sibling_program(program);
  };
  return is("roostd") || is("roost-watch") || is("roost-link") ||
         (is("roost-worker") && words.size() > 1 && (words[1] == "logs" || words[1] == "answer"));
}

}  // namespace

Runs::Runs(std::string folder, const Host& host, Crew& crew)
    : folder_{std::move(folder)}, host_{host}, crew_{crew} {
  for (const std::string& name : os::list_folder(folder_)) {
    if (const auto id = text::to_number<std::uint64_t>(name)) adopt(*id);
  }
  update();
}

std::string Runs::path_of(std::uint64_t id) const { return fmt::format("{}/{}", folder_, id); }

RunRecord Runs::record_of(std::uint64_t id) const {
  const std::string path = path_of(id);
  if (!os::exists(path)) return {};
  return RecordFile::open(path).load(id).value_or(RunRecord{});
}

RecordFile Runs::new_record(std::uint64_t id) {
  if (spares_.erase(id) > 0) ::unlink(path_of(id).c_str());  // A new store counts its runs from 1 again.
  if (!spares_.empty()) {
    auto reused = RecordFile::reuse(path_of(spares_.extract(spares_.begin()).value()), path_of(id));
    if (reused) return std::move(*reused);
  }
  return RecordFile::create(path_of(id));
}

void Runs::forget(std::uint64_t id) {
  runs_.erase(id);
  spares_.insert(id);
  const std::size_t most = runs_.empty() ? 0 : runs_.size() + runs_forgotten_at_once;
  while (spares_.size() > most) ::unlink(path_of(spares_.extract(spares_.begin()).value()).c_str());
}

void Runs::launch(launch::Launch launch) {
  if (launch.after() == 0) return start(launch);
  standbys_[launch.after()].Swap(&launch);
}

void Runs::start(const launch::Launch& launch) {
  const auto [entry, is_new] = runs_.try_emplace(launch.run());
  if (!is_new) return;
  Run& run = entry->second;
  run.state.set_run(launch.run());
  run.warrant = launch.warrant();
  try {
    run.supervisor = crew_.assign(launch, new_record(launch.run()));
    run.state.set_supervisor(run.supervisor);
  } catch (const std::exception& error) {
    RunState failed = run.state;
    failed.set_stage(RunState::ENDED);
    failed.set_ended_at(now_millis());
    *failed.mutable_failure() = failure_from(launch::Failure::PREPARE, error);
    run.is_synced = true;  // There may be no record, and nothing ran.
    report(run, failed);
  }
}

/// An end, and the start of the run that stood by for it, go into the same report.
void Runs::take_progress(const RunState& state) {
  const auto due_before = news_due_;
  report(runs_.at(state.run()), state);
  if (state.stage() != RunState::ENDED || state.has_failure() || state.interruption() != RunState::NONE)
    return;
  const auto heir = standbys_.extract(state.run());
  if (!heir) return;
  start(heir.mapped());
  Run& run = runs_.at(heir.mapped().run());
  if (run.standing != Run::child) return;
  report(run, run.state);

  std::size_t behind = 0;
  for (auto next = standbys_.find(run.state.run()); next != standbys_.end() && behind < enough_standbys;
       ++behind)
    next = standbys_.find(next->second.run());
  if (behind == enough_standbys) news_due_ = due_before.value_or(run.reported_at + longest_gathering);
}

void Runs::control(const launch::Control& order) {
  if (order.verb() == launch::Control::RECALL) {
    drop_standbys();
    news_.set_has_recalled(true);
    news_due_.emplace();
    return;
  }
  const auto entry = runs_.find(order.run());
  if (entry == runs_.end()) return;
  Run& run = entry->second;
  if (run.standing == Run::adopted) check_adopted(run);  // Its pid is good only while the record is locked.
  if (order.verb() != launch::Control::FORGET) {
    if (run.standing == Run::child || run.standing == Run::adopted) Signals::send(run.supervisor, order);
  } else if (run.standing == Run::ended) {
    forget(order.run());
  }
}

void Runs::kill_all() {
  launch::Control order;
  order.set_verb(launch::Control::KILL);
  for (const auto& [id, run] : runs_) {
    order.set_run(id);
    control(order);
  }
}

void Runs::adopt(std::uint64_t id) {
  Run& run = runs_[id];
  run.standing = Run::adopted;
  run.state.set_run(id);
  // A supervisor that got its run an instant before its keeper died has yet to write its pid.
  const RecordFile file = RecordFile::open(path_of(id));
  while (file.is_locked() && (run.supervisor = file.load(id).value_or(RunRecord{}).supervisor()) == 0)
    ::usleep(1000);
  run.state.set_supervisor(run.supervisor);
  run.warrant = file.load(id).value_or(RunRecord{}).warrant();
}

void Runs::update() {
  while (const auto state = crew_.next_progress()) {
    const auto entry = runs_.find(state->run());
    if (entry == runs_.end() || entry->second.standing != Run::child) continue;
    if (state->stage() == RunState::ENDED) crew_.note_idle(entry->second.supervisor);
    // A forced removal may have cut the supervisor's own clearing up short.
    if (state->stage() == RunState::ENDED && host_.daemon) clear_up(record_of(state->run()));
    take_progress(*state);
  }

  for (pid_t pid = 0; (pid = ::waitpid(-1, nullptr, WNOHANG)) > 0;) {
    crew_.note_exit(pid);
    for (auto& [id, run] : runs_) {
      if (run.standing == Run::child && run.supervisor == pid) collect(run);
    }
  }
  for (auto& [id, run] : runs_) {
    if (run.standing == Run::adopted) check_adopted(run);
    if (run.standing == Run::orphaned) bury(run);
  }
}

void Runs::check_adopted(Run& run) {
  const std::string path = path_of(run.state.run());
  if (!os::exists(path) || !RecordFile::open(path).is_locked()) return collect(run);
  RunState state = record_of(run.state.run()).state();
  state.set_supervisor(run.supervisor);
  const bool is_news =
      state.run() == run.state.run() && state.SerializeAsString() != run.state.SerializeAsString();
  if (is_news && state.stage() != RunState::ENDED) report(run, state);
}

/// The supervisor has gone.
void Runs::collect(Run& run) {
  const RunRecord record = record_of(run.state.run());
  if (record.state().stage() != RunState::ENDED) {
    run.standing = Run::orphaned;
    return;
  }
  clear_up(record);
  report(run, record.state());
}

/// The supervisor died early. The run ends, with its outcome unknown, once no process of it is left.
void Runs::bury(Run& run) {
  const RunRecord record = record_of(run.state.run());
  const bool strays_were_alive = kill_strays();
  if ((record.boot_id() == host_.boot_id && kill_remains(record)) || strays_were_alive) return;
  clear_up(record);
  RunState lost = record.has_state() ? record.state() : run.state;
  lost.set_stage(RunState::ENDED);
  lost.set_interruption(RunState::LOST);
  lost.set_ended_at(now_millis());
  run.is_synced = true;  // A later keeper would come to the same end.
  report(run, lost);
}

void Runs::clear_up(const RunRecord& record) {
  if (record.folders().empty()) return;
  if (!host_.daemon) {
    remove_folders(record.folders());
    return;
  }
  crew_.send_on_errand([&, daemon = *host_.daemon] {
    become(admit_owner(record.user(), daemon));
    remove_folders(record.folders());
  });
}

/// We are a subreaper, so a child that is not of the crew came from a supervisor that died.
bool Runs::kill_strays() const {
  std::vector<pid_t> strays = os::children_of(::getpid());
  std::erase_if(strays,
                [&](pid_t pid) { return crew_.has(pid) || (!host_.daemon && is_of_the_daemon(pid)); });
  kill_trees(strays);
  return !strays.empty();
}

void Runs::report(Run& run, const RunState& state) {
  run.state = state;
  run.reported_at = std::chrono::steady_clock::now();
  if (state.stage() == RunState::ENDED) run.standing = Run::ended;
  run.state.set_supervisor(run.standing == Run::ended ? 0 : run.supervisor);
  *news_.add_runs() = run.state;
  news_due_.emplace();
}

launch::Report Runs::take_news() {
  news_due_.reset();
  return std::exchange(news_, {});
}

std::optional<std::chrono::milliseconds> Runs::poll_interval() const {
  if (news_due_) return longest_gathering;
  std::optional<std::chrono::milliseconds> interval;
  for (const auto& [id, run] : runs_) {
    if (run.standing == Run::orphaned) return 20ms;
    if (run.standing == Run::adopted) interval = 250ms;
    if (run.standing == Run::ended && !run.is_synced && !interval) interval = patience_with_commit;
  }
  return interval;
}

bool Runs::need_keeper() const {
  const auto is_live = [](const auto& entry) {
    return entry.second.standing == Run::child || entry.second.standing == Run::adopted;
  };
  return std::ranges::any_of(runs_, is_live) || !os::children_of(::getpid()).empty();
}

launch::Report Runs::everything() const {
  launch::Report report;
  for (const auto& [id, run] : runs_) {
    *report.add_runs() = run.state;
    if (!run.warrant.empty()) (*report.mutable_warrants())[id] = run.warrant;
  }
  return report;
}

void Runs::sync_ended(bool has_daemon) {
  const auto overdue = std::chrono::steady_clock::now() - (has_daemon ? patience_with_commit : 0s);
  std::vector<std::string> paths;
  for (auto& [id, run] : runs_) {
    if (run.standing == Run::ended && run.reported_at <= overdue && !std::exchange(run.is_synced, true))
      paths.push_back(path_of(id));
  }
  if (paths.empty()) return;
  paths.push_back(folder_);
  os::sync_paths(paths);
}

}  // namespace roost::keeper
