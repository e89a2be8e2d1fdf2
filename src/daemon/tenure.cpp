#include "daemon/tenure.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "daemon/journal.h"
#include "daemon/watch_link.h"
#include "model/version.h"
#include "os/error.h"
#include "os/exists.h"
#include "os/lock.h"
#include "os/service.h"
#include "os/socket.h"

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;

/// Returns nothing if another daemon answers. One that holds the lock and does not is starting or stopping.
std::optional<os::File> take_lock(const Home& home) {
  for (const auto give_up = std::chrono::steady_clock::now() + 60s;
       std::chrono::steady_clock::now() < give_up;) {
    if (auto lock = os::try_lock_file(home.daemon_lock())) return lock;
    if (os::connect_to(home.daemon_socket())) return std::nullopt;
    std::this_thread::sleep_for(2ms);
  }
  throw std::runtime_error{
      fmt::format("another daemon holds '{}' and cannot be reached from here. If it is on another "
                  "machine, give each its own ROOST_HOME; if not, `roost stop` ends it.",
                  home.daemon_lock())};
}

}  // namespace

std::optional<Tenure> Tenure::take(const Home& home) {
  if (home.is_shared() && ::geteuid() == 0) {
    throw std::runtime_error{fmt::format(
        "the system pool's daemon runs as the account {}, never as root. `systemctl start roost` starts it.",
        os::shared_install::daemon_account)};
  }
  home.prepare();
  std::optional<os::File> lock = take_lock(home);
  if (!lock) return std::nullopt;
  home.prepare_local();
  return Tenure{home, std::move(*lock)};
}

Tenure::Tenure(const Home& home, os::File lock)
    : home_{home},
      lock_{std::move(lock)},
      journal_{home.is_shared() ? os::File{} : open_journal(home.daemon_log())} {}

int Tenure::journal() const { return journal_ ? journal_.fd() : STDERR_FILENO; }

Premises Tenure::survey() const {
  os::File watcher = start_watcher(home_, journal());
  std::vector<hardware::Core> cores = hardware::detect_cores();  // While it finds the cards.
  agent::Roster roster{await_inventory(watcher)};
  Configured configured = configure(home_, agent::detect(std::move(cores), roster.cards()), current_time());
  if (!home_.is_shared() && !is_announced_) std::fputs(configured.warnings.c_str(), stderr);
  return {std::move(watcher), std::move(roster), std::move(configured)};
}

void Tenure::announce(const std::string& warnings) {
  is_announced_ = true;
  if (journal_) os::check(::dup2(journal_.fd(), STDERR_FILENO), "dup");
  note(fmt::format("roost {} started as process {}", version(), ::getpid()));
  if (!warnings.empty()) warn(warnings);
  if (home_.is_shared()) os::notify_ready();
}

Reins::Reins(Loop& loop, const Home& home, Callbacks callbacks)
    : loop_{loop},
      home_{home},
      callbacks_{std::move(callbacks)},
      home_watch_{loop, home.daemon_lock(), [this] { stop(true); }} {
  loop.on_signals({SIGTERM, SIGINT, SIGUSR1, SIGHUP}, [this](int signal) { obey(signal); });
}

void Reins::watch_socket() {
  socket_watch_.emplace(loop_, home_.daemon_socket(), [this] { stop(!os::exists(home_.daemon_lock())); });
}

void Reins::obey(int signal) try {
  if (signal != SIGHUP) return stop(signal != SIGUSR1);
  if (home_.is_shared()) callbacks_.reconfigure();
} catch (const std::exception& error) {
  report_failure(fmt::format("roost.conf is refused, and the old settings stay.\n{}", error.what()));
}

void Reins::stop(bool for_good) {
  have_stopped_it_ = true;
  callbacks_.stop(for_good);
}

}  // namespace roost::daemon
