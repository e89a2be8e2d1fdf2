#include "keeper/supervisor.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>

#include <fmt/core.h>

#include "keeper/apart.h"
#include "keeper/child.h"
#include "keeper/complain.h"
#include "keeper/family.h"
#include "keeper/folders.h"
#include "keeper/lease_timer.h"
#include "keeper/program_start.h"
#include "keeper/warden.h"
#include "launch/terminal.h"
#include "os/error.h"
#include "os/processes.h"
#include "os/shortcut.h"
#include "os/spawn.h"
#include "text/strings.h"

namespace roost::keeper {
namespace {

using namespace std::chrono_literals;
using launch::Control;
using launch::Failure;
using launch::RunState;
using Clock = std::chrono::steady_clock;
using Millis = std::chrono::milliseconds;

constexpr std::uint32_t record_version = 1;
constexpr Clock::time_point never = Clock::time_point::max();
/// The first sample also tells the keeper that the program runs. For a shorter one, the news of its end does.
constexpr Clock::duration first_sampling = 10ms;
constexpr Clock::duration shortest_sampling = 250ms, longest_sampling = 10s;
constexpr std::size_t longest_message = 2000;  // Keeps a record within one page.

launch::Exit exit_from(int wait_status) {
  launch::Exit exit;
  if (WIFSIGNALED(wait_status)) {
    exit.set_signal(WTERMSIG(wait_status));
    exit.set_core_dumped(WCOREDUMP(wait_status));
  } else {
    exit.set_code(WEXITSTATUS(wait_status));
  }
  return exit;
}

std::int64_t number_in(const std::optional<std::string>& output) {
  return text::to_number<std::int64_t>(text::trim(output.value_or(""))).value_or(0);
}

bool is_our_child(pid_t pid) {
  siginfo_t unwanted{};
  return pid > 0 && ::waitid(P_PID, pid, &unwanted, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/// All supervisors keep the same beat. Waking together, they find the caches warm, and let the CPU sleep.
Clock::time_point next_beat(Clock::time_point now, Clock::duration period) {
  return now + period - now.time_since_epoch() % period;
}

class Supervisor {
 public:
  Supervisor(const launch::Launch& launch, const RecordFile& file, const Signals& signals, int progress,
             const Host& host)
      : launch_{launch},
        limits_{launch.limits()},
        file_{file},
        signals_{signals},
        progress_{progress},
        host_{host} {}

  RunState run() {
    record_.set_version(record_version);
    record_.set_boot_id(host_.boot_id);
    record_.set_supervisor(::getpid());
    record_.set_marker(launch_.marker());
    record_.set_warrant(launch_.warrant());
    record_.set_uid(::geteuid());
    *record_.mutable_user() = launch_.user();
    *record_.mutable_folders() = launch_.folders();
    if (const auto cgroup = host_.cgroups.place_of(launch_.run())) record_.set_cgroup(cgroup->path());

    state().set_run(launch_.run());
    try {
      file_.save(record_);  // First, so that whatever we make can be cleaned up if we die.
      lease_.emplace(launch_);
      prepare();
      mind_lease();
      if (may_go_on()) execute();
      if (has_files_to_return(launch_, state()) && !killed_) stage_out();
    } catch (const std::exception& error) {
      *state().mutable_failure() = failure_from(Failure::PREPARE, error);
      family_.kill();
    }
    warden_.reset();
    finish();
    return state();
  }

 private:
  struct Ending {
    launch::Exit exit;
    std::string output;
    bool is_success() const { return exit.has_code() && exit.code() == 0; }
  };

  RunState& state() { return *record_.mutable_state(); }
  const launch::Program& wanted_program() const {
    return fitted_program_ ? *fitted_program_ : launch_.program();
  }
  bool may_go_on() { return !state().has_failure() && state().interruption() == RunState::NONE; }

  void prepare() {
    if (host_.daemon) {
      const auto found =
          delegate(Failure::PREPARE, [&] { return admit_owner(launch_.user(), *host_.daemon).to_text(); });
      if (found) record_.set_uid(owner_.emplace(Owner::from_text(*found)).uid);
      if (may_go_on())
        delegate(Failure::PREPARE, [&] {
          make_folders(launch_);
          return "";
        });
    } else {
      make_folders(launch_);
    }
    if (may_go_on() && !launch_.stage_in().empty()) {
      const Task task = stager({launch_.stage_in().begin(), launch_.stage_in().end()}, launch_);
      note_staged_in(state(), delegate(Failure::STAGE_IN, task).value_or(""));
    }
    if (state().interruption() != RunState::NONE) state().clear_failure();
  }

  void execute() {
    family_ = {};  // What came before is not the program's use.
    Warden& warden = warden_.emplace(launch_, host_, owner_);
    fitted_program_ = program_when(state().apart(), launch_);
    std::optional<os::Shortcut> shortcut;
    if (const auto folder = overlong_temporary_folder(launch_, wanted_program());
        folder && !shortcut.emplace(*folder).path().empty())
      fitted_program_ = with_value_replaced(wanted_program(), *folder, shortcut->path());
    ProgramStart& program = program_.emplace(wanted_program(), owner_ ? owner_->home : host_.home, warden);
    Child child = program.start();
    record_.mutable_program()->set_pid(child.pid);
    record_.mutable_program()->set_start_ticks(os::ticks_since_boot());
    executing_since_ = Clock::now();
    suspended_for_ = {};
    state().set_stage(RunState::EXECUTING);
    state().set_executing_at(now_millis());
    if (suspended_since_) suspend();
    for (const int signal : early_signals_) Family::signal(signal);
    save();
    next_sample_ = next_report_ = executing_since_ + first_sampling;

    const Ending ending = await(std::move(child));
    state().set_exited_at(now_millis());
    const Warden::Overrun overrun = warden.conclude(family_, *state().mutable_usage());
    state().mutable_usage()->clear_present();
    if (state().interruption() == RunState::NONE) state().set_interruption(overrun);
    next_sample_ = kill_at_ = never;
    if (auto failure = program.failure()) {
      *state().mutable_failure() = std::move(*failure);
    } else {
      *state().mutable_exit() = ending.exit;
    }
    warden_.reset();
  }

  void stage_out() {
    // What a stopped program leaves is a checkpoint, and must not go home as its results.
    if (may_go_on() && Signals::is_being_shut_down()) state().set_interruption(RunState::SHUTDOWN);
    state().set_stage(RunState::STAGING_OUT);
    // Such results go by way of the controller, which takes none from a run that it has given up.
    if (state().apart() != RunState::NOTHING) lease_.reset();
    if (mind_lease() == LeaseTimer::Standing::over) return;
    publish();
    std::vector<std::string> command{launch_.stage_out().begin(), launch_.stage_out().end()};
    command.push_back(state().interruption() != RunState::NONE ? "stopped"
                      : state().exit().has_code()              ? fmt::format("exit={}", state().exit().code())
                                                  : fmt::format("signal={}", state().exit().signal()));
    state().mutable_usage()->set_bytes_out(
        number_in(delegate(Failure::STAGE_OUT, stager(std::move(command), launch_))));
  }

  /// Has a child do it, as the owner once we know them, and obeys orders meanwhile. Its failure is the run's.
  std::optional<std::string> delegate(Failure::Step step, const Task& task) {
    const Ending ending = await(start_task(owner_, task));
    if (ending.is_success()) return ending.output;
    *state().mutable_failure() = failure_of_task(step, ending.exit, ending.output);
    return std::nullopt;
  }

  void finish() {
    if (state().has_failure()) {
      state().mutable_failure()->set_message(state().failure().message().substr(0, longest_message));
    }
    // Removing a large tree takes a while, and a kill meanwhile must not lose the outcome.
    state().set_stage(RunState::ENDED);
    state().set_ended_at(now_millis());
    lease_.reset();
    next_sample_ = kill_at_ = never;
    save();
    const std::optional<std::int64_t> freed = put_away();
    if (!freed) return;
    state().mutable_usage()->set_disk_kib(std::max(state().usage().disk_kib(), *freed / 1024));
    record_.clear_folders();
    save();
  }

  /// The bytes that the folders held, if they have gone.
  std::optional<std::int64_t> put_away() {
    if (!host_.daemon) return put_away_folders(launch_);
    if (!owner_) return 0;
    const Ending ending =
        await(start_task(owner_, [&] { return std::to_string(put_away_folders(launch_)); }));
    return ending.is_success() ? std::optional{number_in(ending.output)} : std::nullopt;
  }

  /// Returns when the child and all of its descendants have gone. Those that outlive it are killed, unless
  /// the run was asked to stop and they still have time to.
  Ending await(Child child) {
    Ending ending;
    std::optional<int> status;
    for (bool any_left = true; !status || (any_left && kill_at_ != never);) {
      std::array<pollfd, 3> watched{
          {{signals_.fd(), POLLIN}, {child.pipe.fd(), POLLIN}, {lease_ ? lease_->fd() : -1, POLLIN}}};
      ::poll(watched.data(), watched.size(), millis_to_next_deadline());
      if (watched[1].revents != 0) child.read_some(ending.output);
      const pid_t helper = warden_ ? warden_->helper() : 0;
      // A program that had ended before an order came is not interrupted by it.
      any_left = family_.reap(child.pid, status, helper);
      take_signals(status.has_value());
      any_left = any_left && family_.reap(child.pid, status, helper);
      if (status && kill_at_ == never) break;
      if (watched[2].revents != 0) mind_lease();
      meet_deadlines();
    }
    if (warden_) warden_->kill();
    family_.kill();
    while (child.pipe && child.read_some(ending.output)) continue;
    ending.exit = exit_from(*status);
    return ending;
  }

  void take_signals(bool child_has_ended) {
    const bool is_complete = state().stage() >= RunState::STAGING_OUT ||
                             (child_has_ended && state().stage() == RunState::EXECUTING && kill_at_ == never);
    while (const auto signal = signals_.next()) {
      // At shutdown the program gets its own SIGTERM, and may well die of it before we have seen ours.
      if (signal->kind == Signals::Received::terminate) stop(RunState::SHUTDOWN);
      // An order may be left over from our previous run.
      if (signal->kind != Signals::Received::control || !signal->is_for(launch_.run())) continue;
      if (!is_complete || signal->order.verb() != Control::STOP) obey(signal->order);
      if (signal->order.verb() == Control::STOP) resume();  // Even a run that is let finish must be able to.
    }
  }

  void obey(const Control& order) {
    switch (order.verb()) {
      case Control::STOP:
        if (order.argument() != 0) limits_.set_stop_signal(static_cast<int>(order.argument()));
        return stop(RunState::ORDERED);
      case Control::KILL:
        killed_ = true;
        kill_at_ = Clock::now();
        return state().set_interruption(RunState::ORDERED);
      case Control::SUSPEND: return suspended_since_ ? void() : suspend();
      case Control::CONTINUE: return resume();
      case Control::SET_RUN_LIMIT: return limits_.set_run_ms(std::int64_t{order.argument()} * 1000);
      case Control::SET_EXECUTE_LIMIT: return limits_.set_execute_ms(std::int64_t{order.argument()} * 1000);
      case Control::SIGNAL: return pass_on(static_cast<int>(order.argument()));
      case Control::OPEN_TERMINAL: return open_terminal();
      case Control::NOT_IDLE:
        if (is_our_child(record_.program().pid())) ::kill(record_.program().pid(), launch::not_idle_signal);
        return;
      default: return;
    }
  }

  void open_terminal() try {
    if (may_go_on() && warden_ && program_ && !suspended_since_ && !is_our_child(terminal_))
      terminal_ = program_->start_beside(os::sibling_program(launch::terminal_server));
  } catch (const std::exception& error) {
    complain(error);  // The job may be at its limit of processes.
  }

  /// It is for the program, and not for those that stage its files.
  void pass_on(int signal) {
    if (state().stage() == RunState::STAGING_IN) early_signals_.push_back(signal);
    if (state().stage() == RunState::EXECUTING) Family::signal(signal);
  }

  /// Results that are on their way back are worth more than a prompt stop, so only KILL cuts that short.
  bool can_be_stopped() {
    return state().interruption() == RunState::NONE && state().stage() < RunState::STAGING_OUT;
  }

  void stop(RunState::Interruption why) {
    if (!can_be_stopped()) return;
    state().set_interruption(why);
    kill_at_ = Clock::now() + Millis{limits_.grace_ms()};
    Family::signal(state().stage() == RunState::EXECUTING ? limits_.stop_signal() : SIGTERM);
    resume();
  }

  /// The end of the lease cuts short any time to stop, and any staging.
  LeaseTimer::Standing mind_lease() {
    using enum LeaseTimer::Standing;
    const LeaseTimer::Standing standing = lease_ ? lease_->check() : holds;
    if (standing != holds) stop(RunState::LEASE_EXPIRED);
    if (standing == over) {
      if (state().interruption() == RunState::NONE) state().set_interruption(RunState::LEASE_EXPIRED);
      kill_at_ = Clock::now();
    }
    return standing;
  }

  void suspend() {
    suspended_since_ = Clock::now();
    if (!warden_ || !warden_->freeze(true)) Family::suspend();
  }

  void resume() {
    if (suspended_since_) suspended_for_ += Clock::now() - *suspended_since_;
    suspended_since_.reset();
    if (warden_) warden_->freeze(false);
    Family::signal(SIGCONT);
  }

  Clock::time_point run_deadline() {
    return limits_.run_ms() > 0 && can_be_stopped() ? started_ + Millis{limits_.run_ms()} : never;
  }

  Clock::time_point execute_deadline() {
    const bool ticking = state().stage() == RunState::EXECUTING && !suspended_since_ && can_be_stopped();
    return limits_.execute_ms() > 0 && ticking
               ? executing_since_ + suspended_for_ + Millis{limits_.execute_ms()}
               : never;
  }

  int millis_to_next_deadline() {
    const Clock::time_point next = std::min({kill_at_, next_sample_, run_deadline(), execute_deadline()});
    const Clock::duration wait = std::clamp<Clock::duration>(next - Clock::now(), 0s, 1h);
    return static_cast<int>(std::chrono::ceil<Millis>(wait).count());
  }

  void meet_deadlines() {
    const Clock::time_point now = Clock::now();
    if (now >= run_deadline()) stop(RunState::RUN_LIMIT);
    if (now >= execute_deadline()) stop(RunState::EXECUTE_LIMIT);
    if (now >= kill_at_) {
      kill_at_ = never;
      if (warden_) warden_->kill();
      Family::signal(SIGKILL);
    }
    if (now >= next_sample_ && warden_) sample(*warden_, now);
  }

  void sample(Warden& warden, Clock::time_point now) {
    const Clock::duration pause =
        std::clamp((now - executing_since_) / 4, shortest_sampling, longest_sampling);
    next_sample_ = pause < warden.patience() ? now + pause : next_beat(now, warden.patience());
    const bool is_report_due = now >= next_report_;
    const std::int64_t old_peak = state().usage().peak_memory_kib();
    try {
      const Warden::Overrun overrun = warden.inspect(family_, *state().mutable_usage(), is_report_due);
      if (overrun != RunState::NONE) stop(overrun);
      // Memory and processes can run out within the time to stop.
      if (overrun != RunState::NONE && overrun != RunState::DISK_LIMIT) kill_at_ = now;
    } catch (const std::exception& error) {
      complain(error);  // A measurement that fails, as for want of memory, is no reason to end a job.
    }
    if (is_report_due)
      next_report_ = now + pause - shortest_sampling / 2;  // A sample may come a little early.
    const bool has_grown =
        launch_.confinement().has_learned_memory() && state().usage().peak_memory_kib() > old_peak;
    if (!is_report_due && !has_grown) return;
    if (state().SerializeAsString() != published_) publish();
  }

  void publish() {
    save();
    std::string message = state().SerializeAsString();
    // If the keeper is busy, the next sample tries again. If it has gone, its successor reads the record.
    const bool sent = ::send(progress_, message.data(), message.size(), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
    if (sent || errno != EAGAIN) published_ = std::move(message);
  }

  /// Trouble with our own disk is no reason to end a job.
  void save() {
    try {
      file_.save(record_);
    } catch (const std::exception& error) {
      complain(error);
    }
  }

  const launch::Launch& launch_;
  launch::Limits limits_;
  const RecordFile& file_;
  const Signals& signals_;
  int progress_;
  const Host& host_;

  /// Present in a shared install, once it has been looked up.
  std::optional<Owner> owner_;
  /// Present while the program runs.
  std::optional<Warden> warden_;
  std::optional<launch::Program> fitted_program_;
  std::optional<ProgramStart> program_;
  /// Present while the lease binds the run.
  std::optional<LeaseTimer> lease_;
  Family family_;
  launch::RunRecord record_;
  std::string published_;
  std::vector<int> early_signals_;
  pid_t terminal_ = 0;
  bool killed_ = false;
  Clock::time_point started_ = Clock::now(), executing_since_, next_report_, kill_at_ = never,
                    next_sample_ = never;
  std::optional<Clock::time_point> suspended_since_;
  Clock::duration suspended_for_{};
};

}  // namespace

RunState supervise(const launch::Launch& launch, const RecordFile& file, const Signals& signals, int progress,
                   const Host& host) {
  return Supervisor{launch, file, signals, progress, host}.run();
}

std::int64_t now_millis() {
  return std::chrono::floor<Millis>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace roost::keeper
