#include "tenant/notices.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "os/error.h"
#include "os/signals.h"

namespace roost::tenant {
namespace {

sigset_t warnings() { return os::signal_set({SIGCONT, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}); }

}  // namespace

void Notices::block_signals() { os::block_signals(warnings()); }

Notices::Notices(Loop& loop, std::function<void(Notice)> on_notice)
    : on_notice_{std::move(on_notice)},
      signals_{loop, os::catch_signals(warnings())},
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
  while (const auto signal = os::next_signal(signals_.fd()))
    on_notice_(signal->ssi_signo == SIGCONT ? Notice::wake : Notice::quit);
}

}  // namespace roost::tenant
