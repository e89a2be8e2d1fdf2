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

/// A host may be renamed, as containers often are. But runs that were under way may still be, out of our
/// sight.
void claim_for_host(store::Store& store, const store::Recovered& recovered, const Home& home,
                    bool take_over) {
  const std::string host = os::host_name(), earlier = store.host();
  if (earlier == host) return;
  const auto is_live = [](const protocol::Stretch& jobs) { return protocol::has_live_run(jobs.record()); };
  if (!take_over && std::ranges::any_of(recovered.queue, is_live)) {
    throw std::runtime_error{
        fmt::format("the pool in '{0}' has jobs running on {1}, and this is {2}. Use it there. If "
                    "they are no longer running, `roostd --take-over {0} &` moves it here.",
                    home.path(), earlier, host)};
  }
  store.set_host(host);
}

}  // namespace

void serve(const Home& home, StartupOptions options) {
  home.prepare();
  const std::optional<os::File> lock = take_lock(home);
  if (!lock) return;
  home.prepare_local();

  Configured configured = configure(home, current_time());
  std::fputs(configured.warnings.c_str(), stderr);

  store::Store store{home.store()};
  store::Recovered recovered = store.recover();
  claim_for_host(store, recovered, home, options.take_over);
  const os::Account owner = os::current_account();
  controller::Controller controller{{owner, os::host_name(), ::getpid(), std::move(configured.policy)},
                                    std::move(recovered),
                                    current_time()};

  const os::File journal = open_journal(home.daemon_log());
  Loop loop;
  std::optional<Daemon> daemon;
  std::optional<DeletionWatch> socket_watch;
  const auto on_ready = [&] {
    // A cleaner of temporary files may take it, and then no command could reach us.
    socket_watch.emplace(loop, home.daemon_socket(),
                         [&] { daemon->stop(::access(home.daemon_lock().c_str(), F_OK) != 0); });
    os::check(::dup2(journal.fd(), STDERR_FILENO), "dup");
    note(fmt::format("roost {} started as process {}", version(), ::getpid()));
    std::fputs(configured.warnings.c_str(), stderr);
  };
  daemon.emplace(Daemon::Parts{loop, home, store, controller, std::move(configured.node), owner.name,
                               journal.fd(), on_ready});
  loop.on_first_signal({SIGTERM, SIGINT, SIGUSR1}, [&](int signal) { daemon->stop(signal != SIGUSR1); });
  const DeletionWatch home_watch{loop, home.daemon_lock(), [&] { daemon->stop(true); }};
  loop.run();
  note("stopped");
}

}  // namespace roost::daemon
