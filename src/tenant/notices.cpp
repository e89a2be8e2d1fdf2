#include "tenant/notices.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "os/error.h"

namespace roost::tenant {
namespace {

sigset_t signal_set() {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : {SIGCONT, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2})
    ::sigaddset(&set, signal);
  return set;
}

os::File open_signals() {
  const sigset_t set = signal_set();
  return os::File{os::check(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd")};
}

}  // namespace

void Notices::block_signals() {
  const sigset_t set = signal_set();
  os::check(::sigprocmask(SIG_BLOCK, &set, nullptr), "sigprocmask");
}

Notices::Notices(Loop& loop, std::function<void(Notice)> on_notice)
    : on_notice_{std::move(on_notice)},
      signals_{loop, open_signals()},
      pilot_{loop, os::File{os::check(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "dup")}} {
  await_signals();
  pilot_.when_readable([this] { on_notice_(Notice::orphan); });  // It has nothing to say after the ticket.
}

void Notices::await_signals() {
  signals_.when_readable([this] {
    catch_up();
    await_signals();
  });
}

void Notices::catch_up() {
  for (signalfd_siginfo info{}; ::read(signals_.fd(), &info, sizeof info) == sizeof info;)
    on_notice_(info.ssi_signo == SIGCONT ? Notice::wake : Notice::quit);
}

}  // namespace roost::tenant
