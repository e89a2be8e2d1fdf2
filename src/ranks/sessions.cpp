#include "ranks/sessions.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "os/environment.h"
#include "os/error.h"
#include "os/exit_status.h"
#include "os/signals.h"
#include "os/socket.h"
#include "os/spawn.h"
#include "ranks/places.h"
#include "ranks/relay.h"
#include "ranks/shell.h"
#include "text/printable.h"

namespace roost::ranks {
namespace {

constexpr int could_not_run = 127;

struct Session {
  pid_t shell = 0;
  Relay relay;
};

Session start(const Command& command) {
  os::Pipe input = os::make_pipe(), output = os::make_pipe(), error = os::make_pipe();
  os::check(::fcntl(input.write_end.fd(), F_SETFL, O_NONBLOCK), "fcntl");
  Session session{os::check(::fork(), "fork")};
  if (session.shell == 0) {
    ::setsid();
    ::dup2(input.read_end.fd(), STDIN_FILENO);
    ::dup2(output.write_end.fd(), STDOUT_FILENO);
    ::dup2(error.write_end.fd(), STDERR_FILENO);
    try {
      become_shell(command.text(), surroundings_for(command, own_variables()));
    } catch (const std::exception& failure) {
      fmt::print(stderr, "{}: {}\n", remote_shell, text::printable(failure.what()));
      ::_exit(could_not_run);
    }
  }
  session.relay.deliver_to(Piece::INPUT, std::move(input.write_end));
  session.relay.send_from(Piece::OUTPUT, std::move(output.read_end));
  session.relay.send_from(Piece::ERROR, std::move(error.read_end));
  return session;
}

class Sessions {
 public:
  explicit Sessions(os::File listener) : listener_{std::move(listener)} {}

  [[noreturn]] void serve() {
    std::signal(SIGPIPE, SIG_IGN);
    while (true) {
      std::vector<pollfd> watched{{listener_.fd(), POLLIN}, {children_.fd(), POLLIN}};
      std::vector<Relay*> relays(watched.size());
      for (auto& [name, session] : live_) {
        session.relay.watch(watched);
        relays.resize(watched.size(), &session.relay);
      }
      os::check(os::uninterrupted([&] { return ::poll(watched.data(), watched.size(), -1); }), "poll");
      for (std::size_t at = 0; at < watched.size(); ++at) {
        if (relays[at] != nullptr) relays[at]->act(watched[at]);
      }
      if (watched[1].revents != 0) reap();
      std::erase_if(live_, [](const auto& entry) { return entry.second.relay.is_over(); });
      if (watched[0].revents != 0) take_line();
    }
  }

 private:
  void take_line() {
    const os::File giver{::accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
    os::File line = giver ? os::receive_file(giver.fd()) : os::File{};
    const auto frame = line ? os::FrameReader{}.receive(giver.fd()) : std::nullopt;
    Hello hello;
    if (!frame || !hello.ParseFromString(*frame)) return;
    try {
      if (begun_.insert(hello.session()).second) live_.emplace(hello.session(), start(hello.command()));
    } catch (const std::exception& error) {
      return refuse(line, error.what());
    }
    const auto session = live_.find(hello.session());
    if (session == live_.end()) return refuse(line, "the session has ended");
    session->second.relay.attach(std::move(line), Relay::Opener::we);
  }

  void reap() {
    os::next_signal(children_.fd());
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      for (auto& [name, session] : live_) {
        if (session.shell != pid) continue;
        session.shell = 0;
        session.relay.end_with(os::shell_status(status));
      }
    }
  }

  os::File listener_, children_ = os::catch_signals(os::signal_set({SIGCHLD}));
  std::map<std::string, Session> live_;
  /// A Hello that was held up on a broken line may come after its session's end.
  std::set<std::string> begun_;
};

/// Returns in two processes, and says which is the new one. That is the supervisor's child, lest a program
/// that waits for all of its own wait for ever.
bool fork_aside() {
  const pid_t between = os::check(::fork(), "fork");
  if (between > 0) {
    ::waitpid(between, nullptr, 0);
    return false;
  }
  if (::fork() != 0) ::_exit(0);
  ::setsid();
  return true;
}

}  // namespace

void serve_sessions(std::span<const std::string> program) {
  const std::string scratch = os::variable(scratch_variable);
  if (scratch.empty()) throw std::runtime_error{fmt::format("{} is for a job's runs", serve_flag)};
  os::File listener = os::listen_at(scratch + sessions_socket);
  if (program.empty() || fork_aside()) Sessions{std::move(listener)}.serve();
  ::execv(program.front().c_str(), os::exec_array(program).data());
  os::throw_errno("run", program.front());
}

}  // namespace roost::ranks
