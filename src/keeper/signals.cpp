#include "keeper/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "os/error.h"

namespace roost::keeper {
namespace {

// The signal's int holds the verb in its low bits and the argument above them: room for four years in
// seconds.
constexpr int verb_bits = 4;
constexpr std::uint32_t largest_argument = (1U << (31 - verb_bits)) - 1;

}  // namespace

Signals::Signals() {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGRTMIN}) ::sigaddset(&set, signal);
  os::check(::sigprocmask(SIG_BLOCK, &set, nullptr), "sigprocmask");
  file_ = os::File{os::check(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd")};
}

std::optional<Signals::Received> Signals::next() const {
  signalfd_siginfo info{};
  if (::read(fd(), &info, sizeof info) != sizeof info) return std::nullopt;
  const auto signal = static_cast<int>(info.ssi_signo);
  if (signal != SIGRTMIN) return Received{signal == SIGCHLD ? Received::child : Received::terminate};
  Received received{Received::control};
  received.order.set_verb(static_cast<launch::Control::Verb>(info.ssi_int & ((1 << verb_bits) - 1)));
  received.order.set_argument(info.ssi_int >> verb_bits);
  return received;
}

void Signals::send(pid_t supervisor, const launch::Control& order) {
  const auto argument = static_cast<int>(std::min(order.argument(), largest_argument));
  // This fails only if the supervisor has just ended, which the keeper is about to learn.
  ::sigqueue(supervisor, SIGRTMIN, sigval{.sival_int = argument << verb_bits | order.verb()});
}

}  // namespace roost::keeper
