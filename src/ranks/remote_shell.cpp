#include "ranks/remote_shell.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>

#include <fmt/core.h>

#include "os/error.h"
#include "os/socket.h"
#include "os/spawn.h"
#include "ranks/answer.h"
#include "ranks/members.h"
#include "ranks/places.h"
#include "ranks/relay.h"
#include "ranks/sessions.h"
#include "ranks/shell.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::ranks {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int own_trouble = 255;
constexpr Clock::duration first_pause = 20ms, longest_pause = 2s;

constexpr const char* usage =
    "Usage: roost-rsh [-n] NODE COMMAND...\n"
    "From the first node of a job with several, runs a shell command on one of the job's nodes. With -n it\n"
    "gets no input. mpirun calls this by itself.\n";

/// No line if the other side is out of reach for now.
os::File dial(const Roster& roster, const Roster::Member& member, const Hello& hello) try {
  if (member.node() == roster.members(0).node()) {
    auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
    hand_over(theirs, hello);
    return std::move(ours);
  }
  protocol::Call call;
  call.set_purpose(protocol::Call::SHELL);
  call.set_run(roster.run());
  call.set_node(member.node());
  os::File line = call::place(roster.calls_socket(), call);
  return os::send_frame(line.fd(), hello.SerializeAsString()) ? std::move(line) : os::File{};
} catch (const call::Refused& refused) {
  if (!refused.may_pass) throw;
  return {};
}

/// It tries for as long as it lives: if a node is lost for good, the controller ends the gang.
int hold_session(const Roster& roster, const Roster::Member& member, std::string text) {
  Hello hello;
  hello.set_session(fmt::format("{}.{}", ::getpid(), Clock::now().time_since_epoch().count()));
  hello.set_scratch(member.scratch());
  *hello.mutable_command() = command_from_here(std::move(text));

  Relay relay;
  relay.send_from(Piece::INPUT, os::File{STDIN_FILENO});
  relay.deliver_to(Piece::OUTPUT, os::File{STDOUT_FILENO});
  // A copy, so that we can still complain after the command has closed its own.
  relay.deliver_to(Piece::ERROR, os::File{os::check(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), "dup")});
  for (Clock::duration pause = first_pause;; pause = std::min(2 * pause, longest_pause)) {
    const Clock::time_point next_try = Clock::now() + pause;
    if (os::File line = dial(roster, member, hello)) relay.attach(std::move(line), Relay::Opener::they);
    while (relay.has_line() && !relay.status()) {
      std::vector<pollfd> watched;
      relay.watch(watched);
      os::check(os::uninterrupted([&] { return ::poll(watched.data(), watched.size(), -1); }), "poll");
      for (const pollfd& ready : watched) relay.act(ready);
    }
    if (const auto status = relay.status()) return *status;
    std::this_thread::sleep_until(next_try);
  }
}

int run_on(const std::string& host, std::vector<std::string> words) {
  const Roster roster = read_roster();
  const Roster::Member& member = member_called(roster, host);
  give_address_for_name(words, roster, member);
  if (&member == &roster.members(0)) become_shell(text::join(words, " "), {".", own_variables()});
  try {
    return hold_session(roster, member, text::join(words, " "));
  } catch (const call::Refused& refused) {
    throw std::runtime_error{fmt::format("cannot run a command on {}: {}", member.node(), refused.what())};
  }
}

}  // namespace

int run_remote_shell(std::span<const std::string> arguments) try {
  os::fill_standard_descriptors();
  if (!arguments.empty() && arguments.front() == serve_flag) serve_sessions(arguments.subspan(1));

  std::vector<std::string> words{arguments.begin(), arguments.end()};
  // rsh takes the flag on either side of the host.
  const auto flag = std::ranges::find(words, "-n");
  if (flag != words.end() && flag - words.begin() < 2) {
    words.erase(flag);
    os::check(::dup2(os::File{"/dev/null", O_RDONLY}.fd(), STDIN_FILENO), "dup");
  }
  if (words.size() >= 2 && !words[0].starts_with('-') && !words[1].starts_with('-'))
    return run_on(words.front(), {words.begin() + 1, words.end()});
  const bool wants_help = words == std::vector<std::string>{"--help"};
  std::fputs(usage, wants_help ? stdout : stderr);
  return wants_help ? 0 : own_trouble;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}: {}\n", remote_shell, text::printable(error.what()));
  return own_trouble;
}

}  // namespace roost::ranks
