#include "daemon/startup.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "daemon/configured.h"
#include "daemon/daemon.h"
#include "daemon/deletion_watch.h"
#include "daemon/journal.h"
#include "model/version.h"
#include "os/error.h"
#include "os/lock.h"
#include "os/service.h"
#include "os/socket.h"
#include "protocol/phases.h"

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

/// A host may be renamed, as containers often are. But a personal pool's home may be on several machines, and
/// runs that were under way on another may still be, out of our sight.
void refuse_other_host(store::Store& store, const Home& home, const std::string& host) {
  const std::string earlier = store.host();
  const auto is_live = [](const protocol::Stretch& jobs) { return protocol::has_live_run(jobs.record()); };
  if (earlier == host || std::ranges::none_of(store.recover().queue, is_live)) return;
  throw std::runtime_error{
      fmt::format("the pool in '{0}' has jobs running on {1}, and this is {2}. Use it there. If "
                  "they are no longer running, `roostd --take-over {0} &` moves it here.",
                  home.path(), earlier, host)};
}

void obey(Daemon& daemon, const Home& home, int signal) try {
  if (signal != SIGHUP) return daemon.stop(signal != SIGUSR1);
  if (home.is_shared()) daemon.reconfigure();
} catch (const std::exception& error) {
  report_failure(fmt::format("roost.conf is refused, and the old settings stay.\n{}", error.what()));
}

}  // namespace

void serve(const Home& home, StartupOptions options) {
  if (home.is_shared() && ::geteuid() == 0) {
    throw std::runtime_error{fmt::format(
        "the system pool's daemon runs as the account {}, never as root. `systemctl start roost` starts it.",
        os::shared_install::daemon_account)};
  }
  home.prepare();
  const std::optional<os::File> lock = take_lock(home);
  if (!lock) return;
  home.prepare_local();

  const os::File journal = home.is_shared() ? os::File{} : open_journal(home.daemon_log());
  const int journal_fd = journal ? journal.fd() : STDERR_FILENO;
  os::File watcher = start_watcher(home, journal_fd);
  std::vector<hardware::Core> cores = hardware::detect_cores();  // While it finds the cards.
  agent::Roster roster{await_inventory(watcher)};
  Configured configured = configure(home, agent::detect(std::move(cores), roster.cards()), current_time());
  const std::string warnings = configured.warnings, host = configured.node.name();
  if (!home.is_shared()) std::fputs(warnings.c_str(), stderr);

  store::Store store{home.store()};
  if (!options.take_over && !home.is_shared()) refuse_other_host(store, home, host);

  Loop loop;
  std::optional<Daemon> daemon;
  std::optional<DeletionWatch> socket_watch;
  const auto on_ready = [&] {
    // A cleaner of temporary files may take it, and then no command could reach us.
    socket_watch.emplace(loop, home.daemon_socket(),
                         [&] { daemon->stop(::access(home.daemon_lock().c_str(), F_OK) != 0); });
    if (journal) os::check(::dup2(journal.fd(), STDERR_FILENO), "dup");
    note(fmt::format("roost {} started as process {}", version(), ::getpid()));
    if (!warnings.empty()) warn(warnings);
    if (home.is_shared()) os::notify_ready();
  };
  daemon.emplace(Daemon::Parts{loop, home, store, take_stock(store, host), std::move(configured),
                               std::move(watcher), std::move(roster), journal_fd, on_ready});
  loop.on_signals({SIGTERM, SIGINT, SIGUSR1, SIGHUP}, [&](int signal) { obey(*daemon, home, signal); });
  const DeletionWatch home_watch{loop, home.daemon_lock(), [&] { daemon->stop(true); }};
  loop.run();
  note("stopped");
}

}  // namespace roost::daemon
