#include "keeper/signals.h"

#include <algorithm>
#include <bit>
#include <csignal>

#include "os/signals.h"

namespace roost::keeper {
namespace {

// The signal's value holds, from its low bits up, the verb, the argument (four years in seconds) and the run.
constexpr int run_shift = 32;
constexpr int verb_bits = 4;
static_assert(launch::Control::Verb_MAX < 1 << verb_bits, "supervisors outlive upgrades");
constexpr std::uint32_t largest_argument = (1U << (31 - verb_bits)) - 1;

bool take(int signal, timespec patience) {
  const sigset_t set = os::signal_set({signal});
  return ::sigtimedwait(&set, nullptr, &patience) == signal;
}

}  // namespace

Signals::Signals()
    : file_{os::catch_signals(os::signal_set({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGRTMIN}))} {
  os::block_signals(os::signal_set({SIGCONT}));  // It stays pending, for is_being_shut_down().
}

bool Signals::is_being_shut_down() { return take(SIGCONT, {}) && take(SIGTERM, {.tv_sec = 1}); }

std::optional<Signals::Received> Signals::next() const {
  const auto info = os::next_signal(fd());
  if (!info) return std::nullopt;
  const auto signal = static_cast<int>(info->ssi_signo);
  if (signal == SIGUSR1) return Received{Received::start_daemon};
  if (signal != SIGRTMIN) return Received{signal == SIGCHLD ? Received::child : Received::terminate};
  Received received{Received::control};
  received.order.set_verb(static_cast<launch::Control::Verb>(info->ssi_ptr & ((1U << verb_bits) - 1)));
  received.order.set_argument(static_cast<std::uint32_t>(info->ssi_ptr) >> verb_bits);
  received.order.set_run(info->ssi_ptr >> run_shift);
  return received;
}

void Signals::die_when_told(bool on) {
  const sigset_t set = os::signal_set({SIGTERM, SIGINT, SIGHUP});
  ::sigprocmask(on ? SIG_UNBLOCK : SIG_BLOCK, &set, nullptr);
}

void Signals::send(pid_t supervisor, const launch::Control& order) {
  const std::uint64_t value =
      order.run() << run_shift | std::min(order.argument(), largest_argument) << verb_bits | order.verb();
  // This fails only if the supervisor has just ended, which the keeper is about to learn.
  ::sigqueue(supervisor, SIGRTMIN, std::bit_cast<sigval>(value));
}

}  // namespace roost::keeper
