#include "terminal/server.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <functional>
#include <list>

#include <fmt/core.h>

#include "launch/terminal.h"
#include "os/environment.h"
#include "os/error.h"
#include "os/exit_status.h"
#include "os/processes.h"
#include "os/signals.h"
#include "os/spawn.h"
#include "terminal/door.h"
#include "terminal/idle_watch.h"
#include "terminal/session.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::terminal {
namespace {

using namespace std::chrono_literals;
using Role = Session::Role;

/// How long we wait for the first client. One that has had us started beside a job is on its way.
constexpr Clock::duration longest_unattended = 5min, shortest_unattended = 10s;
/// A shell ignores the SIGTERM that stops a run. Any other program gets this long to act on it.
constexpr Clock::duration time_before_hang_up = 1s;
constexpr Clock::duration time_after_idle_end = 5s;

/// The run's signals go to all of its processes, and none is meant to end us before our children.
os::File catch_all_signals() {
  sigset_t all;
  ::sigfillset(&all);
  return os::catch_signals(all);
}

int die_of(int signal) {
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  const sigset_t one = os::signal_set({signal});
  ::sigprocmask(SIG_UNBLOCK, &one, nullptr);
  ::raise(signal);
  return os::killed_by_signal + signal;
}

int end_like(const launch::Exit& exit) {
  if (!exit.has_signal()) return exit.code();
  const bool is_our_word = exit.signal() == launch::died_idle || exit.signal() == launch::died_unattended;
  return is_our_word ? os::killed_by_signal + exit.signal() : die_of(exit.signal());
}

std::string in_words(Clock::duration duration) {
  return text::format_duration(std::chrono::ceil<std::chrono::seconds>(duration));
}

/// As condor_ssh_to_job does, for a debugger's sake. It is the supervisor's oldest child.
void name_jobs_program() {
  const std::vector<pid_t> siblings = os::children_of(::getppid());
  if (!siblings.empty()) ::setenv("_CONDOR_JOB_PIDS", std::to_string(siblings.front()).c_str(), 1);
}

class Server {
 public:
  /// `program` is empty beside a job's own.
  Server(const std::string& scratch, std::vector<std::string> program, Clock::duration idle_limit)
      : door_{scratch}, program_{std::move(program)}, idle_limit_{idle_limit} {
    const Clock::duration patience = program_.empty() ? shortest_unattended
                                     : idle_limit > 0s
                                         ? std::clamp(idle_limit, shortest_unattended, longest_unattended)
                                         : longest_unattended;
    leave_at_ = Clock::now() + patience;
    if (!program_.empty()) cause_ = launch::died_unattended;
    // So the CPU time of orphans counts against idleness.
    if (idle_limit > 0s) ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  }

  /// Returns the exit status.
  int run() {
    while (true) {
      wait();
      take_signals();
      for (Visitor& visitor : door_.let_in()) receive(std::move(visitor));
      for (Session& session : sessions_) {
        if (session.work()) note_activity();
      }
      mind_idleness();
      if (Clock::now() >= hang_up_at_) hang_up();
      if (const auto status = clear_away()) return *status;
    }
  }

 private:
  void wait() const {
    std::vector<pollfd> watched{{signals_.fd(), POLLIN}};
    door_.watch(watched);
    Clock::time_point deadline = std::min({leave_at_, hang_up_at_, idle_ ? idle_->deadline() : never});
    for (const Session& session : sessions_) {
      session.watch(watched);
      deadline = std::min(deadline, session.deadline());
    }
    await(watched, deadline);
  }

  void take_signals() {
    bool has_child_ended = false;
    while (const auto info = os::next_signal(signals_.fd())) {
      const auto signal = static_cast<int>(info->ssi_signo);
      has_child_ended |= signal == SIGCHLD;
      if (signal == SIGTERM || signal == SIGHUP) stop();
      if (signal == SIGCONT || signal == launch::not_idle_signal) note_activity();
    }
    if (has_child_ended) reap();
  }

  void stop() {
    is_stopping_ = true;
    hang_up_at_ = Clock::now() + time_before_hang_up;
    if (program_.empty() || find(std::mem_fn(&Session::is_jobs_own)) != nullptr) return;
    leave_at_ = Clock::now();
    cause_ = SIGTERM;
  }

  void reap() {
    int status = 0;
    for (pid_t pid = ::waitpid(-1, &status, WNOHANG); pid > 0; pid = ::waitpid(-1, &status, WNOHANG)) {
      launch::Exit exit;
      WIFSIGNALED(status) ? exit.set_signal(WTERMSIG(status)) : exit.set_code(WEXITSTATUS(status));
      for (Session& session : sessions_) {
        if (session.pid() == pid && !session.exit()) session.note_exit(exit, is_stopping_);
      }
    }
  }

  void receive(Visitor visitor) {
    const Hello& hello = visitor.hello;
    Note why_not;
    try {
      if (Session* session = session_for(hello))
        return session->admit(std::move(visitor.line), visitor.is_direct, hello);
      if (find([&](const Session& each) { return each.has_displaced(hello.client()); }) != nullptr) {
        why_not.set_is_displaced(true);
      } else {
        why_not.set_refusal("the session ended while the connection was lost");
      }
    } catch (const std::exception& error) {
      why_not.set_refusal(error.what());
    }
    turn_away(visitor.line, why_not);
  }

  /// Null if the client has had its session.
  Session* session_for(const Hello& hello) {
    if (!clients_.insert(hello.client()).second || hello.resumes())
      return find([&](const Session& each) { return each.serves(hello.client()); });
    note_activity();
    const bool wants_particular = hello.wants_new() || !hello.command().empty();
    if (!program_.empty() && !wants_particular) {
      Session* own = find(std::mem_fn(&Session::is_jobs_own));
      return own != nullptr ? own : &start(Role::jobs_own, program_, hello);
    }
    // In an interactive job, whoever comes back gets the job's own session.
    const bool can_return = program_.empty() && hello.wants_terminal() && hello.command().empty();
    Session* left = can_return && !wants_particular ? find(std::mem_fn(&Session::is_left)) : nullptr;
    if (left != nullptr) return left;
    return &start(can_return ? Role::shell_to_return_to : Role::for_one_client,
                  {hello.command().begin(), hello.command().end()}, hello);
  }

  Session* find(const std::function<bool(const Session&)>& is_wanted) {
    const auto found = std::ranges::find_if(sessions_, is_wanted);
    return found == sessions_.end() ? nullptr : &*found;
  }

  /// The latest comes first.
  Session& start(Role role, std::vector<std::string> command, const Hello& hello) {
    Session& session = sessions_.emplace_front(role, std::move(command), hello);
    if (role == Role::jobs_own || program_.empty()) {
      leave_at_ = never;
      cause_ = 0;
      if (idle_limit_ > 0s) idle_.emplace(idle_limit_);
    }
    return session;
  }

  void note_activity() {
    if (idle_) idle_->note_activity();
  }

  void mind_idleness() {
    if (!idle_) return;
    const IdleWatch::Verdict verdict = idle_->check();
    if (verdict == IdleWatch::Verdict::warn) {
      const std::string warning = fmt::format(
          "this job is idle, and will be ended in {} unless it gets input or does some work. The idle limit "
          "is {}.",
          in_words(idle_->notice()), in_words(idle_limit_));
      for (Session& session : sessions_) session.announce(warning);
    } else if (verdict == IdleWatch::Verdict::end) {
      idle_.reset();
      is_stopping_ = true;
      cause_ = launch::died_idle;
      leave_at_ = Clock::now() + time_after_idle_end;
      hang_up();
    }
  }

  void hang_up() {
    hang_up_at_ = never;
    for (Session& session : sessions_) session.hang_up();
  }

  /// Returns our exit status, if we are done.
  std::optional<int> clear_away() {
    if (Clock::now() >= leave_at_) return cause_ != 0 ? die_of(cause_) : 0;
    for (auto session = sessions_.begin(); session != sessions_.end();) {
      if (!session->is_over()) {
        ++session;
      } else if (session->is_jobs_own()) {
        return cause_ != 0 ? die_of(cause_) : end_like(session->exit().value());
      } else {
        session->hang_up();
        session = sessions_.erase(session);
      }
    }
    const bool is_unneeded =
        program_.empty() && !clients_.empty() && sessions_.empty() && !door_.is_anyone_waiting();
    return is_unneeded ? std::optional{0} : std::nullopt;
  }

  os::File signals_ = catch_all_signals();
  Door door_;
  std::vector<std::string> program_;
  std::list<Session> sessions_;
  /// A Hello that was held up on a broken line may come after its session's end.
  std::set<std::string> clients_;

  Clock::duration idle_limit_;
  std::optional<IdleWatch> idle_;
  bool is_stopping_ = false;
  Clock::time_point hang_up_at_ = never, leave_at_ = never;
  /// The signal to die of, if we do not end like the job's program.
  int cause_ = 0;
};

}  // namespace

int serve(std::span<const std::string> arguments) try {
  const std::string scratch = os::variable("_CONDOR_SCRATCH_DIR");
  const auto idle_ms = arguments.size() < 2 ? std::nullopt : text::to_number<std::int64_t>(arguments.front());
  if (scratch.empty() || (!arguments.empty() && !idle_ms)) {
    std::fputs(
        "roost-terminal serves shells within a job. roost starts it.\n"
        "Usage: roost-terminal [IDLE_MS PROGRAM ARGUMENT...]\n",
        stderr);
    return EINVAL;
  }
  os::fill_standard_descriptors();
  if (arguments.empty()) name_jobs_program();
  if (idle_ms) arguments = arguments.subspan(1);
  return Server{scratch, {arguments.begin(), arguments.end()}, std::chrono::milliseconds{idle_ms.value_or(0)}}
      .run();
} catch (const std::exception& error) {
  fmt::print(stderr, "{}: {}\n", launch::terminal_server, text::printable(error.what()));
  return 1;
}

}  // namespace roost::terminal
