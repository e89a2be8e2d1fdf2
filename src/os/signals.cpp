#include "os/signals.h"

#include <unistd.h>

#include "os/error.h"

namespace roost::os {

sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  return set;
}

void block_signals(const sigset_t& signals) {
  check(::sigprocmask(SIG_BLOCK, &signals, nullptr), "sigprocmask");
}

File catch_signals(const sigset_t& signals) {
  block_signals(signals);
  return File{check(::signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd")};
}

std::optional<signalfd_siginfo> next_signal(int fd) {
  signalfd_siginfo info{};
  return ::read(fd, &info, sizeof info) == sizeof info ? std::optional{info} : std::nullopt;
}

}  // namespace roost::os
