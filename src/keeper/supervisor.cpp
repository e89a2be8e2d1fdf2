#include "keeper/supervisor.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>

#include <fmt/core.h>

#include "keeper/child.h"
#include "keeper/family.h"
#include "keeper/folders.h"
#include "os/error.h"
#include "os/processes.h"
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
constexpr Clock::duration shortest_sampling = 500ms, longest_sampling = 5s;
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

class Supervisor {
 public:
  Supervisor(const launch::Launch& launch, const RecordFile& file, const Signals& signals, int progress)
      : launch_{launch}, limits_{launch.limits()}, file_{file}, signals_{signals}, progress_{progress} {}

  void run(const std::string& boot_id) {
    record_.set_version(record_version);
    record_.set_boot_id(boot_id);
    record_.set_supervisor(::getpid());
    record_.set_marker(launch_.marker());
    *record_.mutable_folders() = launch_.folders();
    record_.set_spares(launch_.spares());
    state().set_run(launch_.run());
    try {
      file_.save(record_);  // First, so that whatever we make can be cleaned up if we die.
      prepare();
      if (!launch_.stage_in().empty()) stage_in();
      if (may_go_on()) execute();
      if (!launch_.stage_out().empty() && state().has_exit() && !killed_) stage_out();
    } catch (const std::exception& error) {
      *state().mutable_failure() = failure_from(Failure::PREPARE, error);
      kill_family();
    }
    finish();
  }

 private:
  struct Ending {
    launch::Exit exit;
    std::string output;
  };

  RunState& state() { return *record_.mutable_state(); }
  bool may_go_on() { return !state().has_failure() && state().interruption() == RunState::NONE; }

  void prepare() {
    make_folders(record_);
    for (const auto& file : launch_.files()) os::write_file(file.path(), file.content(), 0600);
  }

  void stage_in() {
    const std::vector<std::string> command{launch_.stage_in().begin(), launch_.stage_in().end()};
    const std::int64_t bytes = stage(command, Failure::STAGE_IN);
    state().mutable_usage()->set_bytes_in(bytes);
    if (state().interruption() != RunState::NONE) state().clear_failure();
  }

  void execute() {
    Child child = start_program(launch_.program());
    record_.mutable_program()->set_pid(child.pid);
    record_.mutable_program()->set_start_ticks(
        os::process_status(child.pid).value_or(os::ProcessStatus{}).start_ticks);
    executing_since_ = Clock::now();
    suspended_for_ = {};
    state().set_stage(RunState::EXECUTING);
    state().set_executing_at(now_millis());
    if (suspended_since_) suspend();
    next_sample_ = executing_since_ + shortest_sampling;
    publish();

    const Ending ending = await(std::move(child));
    state().set_exited_at(now_millis());
    measure_ended_family(*state().mutable_usage());
    next_sample_ = kill_at_ = never;
    if (ending.output.empty()) {
      *state().mutable_exit() = ending.exit;
    } else {
      state().mutable_failure()->ParseFromString(ending.output);
    }
  }

  void stage_out() {
    state().set_stage(RunState::STAGING_OUT);
    publish();
    std::vector<std::string> command{launch_.stage_out().begin(), launch_.stage_out().end()};
    command.push_back(state().interruption() != RunState::NONE ? "stopped"
                      : state().exit().has_code()              ? fmt::format("exit={}", state().exit().code())
                                                  : fmt::format("signal={}", state().exit().signal()));
    const std::int64_t bytes = stage(command, Failure::STAGE_OUT);
    state().mutable_usage()->set_bytes_out(bytes);
  }

  std::int64_t stage(const std::vector<std::string>& command, Failure::Step step) {
    const Ending ending = await(start_stager(command, launch_.program()));
    const std::string_view output = text::trim(ending.output);
    if (ending.exit.has_code() && ending.exit.code() == 0)
      return text::to_number<std::int64_t>(output).value_or(0);
    Failure& failure = *state().mutable_failure();
    failure.set_step(step);
    failure.set_error_number(ending.exit.code());
    failure.set_message(ending.exit.has_code() ? std::string{output}
                                               : fmt::format("killed by signal {}", ending.exit.signal()));
    return 0;
  }

  void finish() {
    if (state().has_failure()) {
      state().mutable_failure()->set_message(state().failure().message().substr(0, longest_message));
    }
    // Removing a large tree takes a while, and a kill meanwhile must not lose the outcome.
    state().set_stage(RunState::ENDED);
    state().set_ended_at(now_millis());
    save();
    state().mutable_usage()->set_disk_kib(static_cast<std::int64_t>(remove_folders(record_) / 1024));
    record_.clear_folders();
    save();
  }

  /// Returns when the child and all of its descendants have gone. Those that outlive it are killed, unless
  /// the run was asked to stop and they still have time to.
  Ending await(Child child) {
    Ending ending;
    std::optional<int> status;
    for (bool any_left = true; !status || (any_left && kill_at_ != never);) {
      std::array<pollfd, 2> watched{{{signals_.fd(), POLLIN}, {child.pipe.fd(), POLLIN}}};
      ::poll(watched.data(), watched.size(), millis_to_next_deadline());
      if (watched[1].revents != 0) read_some(child.pipe, ending.output);
      // A program that had ended before an order came is not interrupted by it.
      any_left = reap(child.pid, status);
      take_signals(status.has_value());
      any_left = any_left && reap(child.pid, status);
      if (!status || kill_at_ != never) meet_deadlines();
    }
    kill_family();
    while (child.pipe) read_some(child.pipe, ending.output);
    ending.exit = exit_from(*status);
    return ending;
  }

  /// Returns whether any child is left.
  static bool reap(pid_t awaited, std::optional<int>& awaited_status) {
    int status = 0;
    pid_t pid = 0;
    while ((pid = ::waitpid(-1, &status, WNOHANG)) > 0) {
      if (pid == awaited) awaited_status = status;
    }
    return pid == 0;
  }

  static void read_some(os::File& pipe, std::string& output) {
    std::array<char, 4096> buffer;
    const ssize_t count = ::read(pipe.fd(), buffer.data(), buffer.size());
    if (count > 0) {
      output.append(buffer.data(), count);
    } else {
      pipe.close();
    }
  }

  void take_signals(bool child_has_ended) {
    const bool is_complete = state().stage() == RunState::STAGING_OUT ||
                             (child_has_ended && state().stage() == RunState::EXECUTING && kill_at_ == never);
    while (const auto signal = signals_.next()) {
      // At shutdown the program gets its own SIGTERM, and may well die of it before we have seen ours.
      if (signal->kind == Signals::Received::terminate) stop(RunState::SHUTDOWN);
      if (signal->kind != Signals::Received::control) continue;
      if (!is_complete || signal->order.verb() != Control::STOP) obey(signal->order);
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
      default: return;
    }
  }

  /// Results that are on their way back are worth more than a prompt stop, so only KILL cuts that short.
  bool can_be_stopped() {
    return state().interruption() == RunState::NONE && state().stage() != RunState::STAGING_OUT;
  }

  void stop(RunState::Interruption why) {
    if (!can_be_stopped()) return;
    state().set_interruption(why);
    kill_at_ = Clock::now() + Millis{limits_.grace_ms()};
    signal_family(state().stage() == RunState::EXECUTING ? limits_.stop_signal() : SIGTERM);
    resume();
  }

  void suspend() {
    suspended_since_ = Clock::now();
    suspend_family();
  }

  void resume() {
    if (suspended_since_) suspended_for_ += Clock::now() - *suspended_since_;
    suspended_since_.reset();
    signal_family(SIGCONT);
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
      signal_family(SIGKILL);
    }
    if (now >= next_sample_) {
      next_sample_ = now + std::clamp((now - executing_since_) / 4, shortest_sampling, longest_sampling);
      measure_family(*state().mutable_usage());
      if (state().SerializeAsString() != published_) publish();
    }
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
      fmt::print(stderr, "run {}: {}\n", launch_.run(), error.what());
    }
  }

  const launch::Launch& launch_;
  launch::Limits limits_;
  const RecordFile& file_;
  const Signals& signals_;
  int progress_;

  launch::RunRecord record_;
  std::string published_;
  bool killed_ = false;
  Clock::time_point started_ = Clock::now(), executing_since_, kill_at_ = never, next_sample_ = never;
  std::optional<Clock::time_point> suspended_since_;
  Clock::duration suspended_for_{};
};

}  // namespace

void supervise(const launch::Launch& launch, const RecordFile& file, const Signals& signals, int progress,
               const std::string& boot_id) {
  ::setsid();
  ::prctl(PR_SET_NAME, "roost-run");
  os::check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
  Supervisor{launch, file, signals, progress}.run(boot_id);
}

std::int64_t now_millis() {
  return std::chrono::floor<Millis>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace roost::keeper
