#include "daemon/startup.h"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "daemon/configured.h"
#include "daemon/daemon.h"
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

/// Calls back when the file has been deleted, as it is with the pool's folder.
class DeletionWatch {
 public:
  DeletionWatch(Loop& loop, const std::string& path, int fd, Callback on_deletion)
      : fd_{fd}, on_deletion_{std::move(on_deletion)} {
    // Watches are a scarce resource on a shared machine, and a pool can do without this one.
    os::File events{::inotify_init1(IN_CLOEXEC)};
    if (!events || ::inotify_add_watch(events.fd(), path.c_str(), IN_ATTRIB) < 0) return;
    events_.emplace(loop, std::move(events));
    look(*events_);
  }

 private:
  void look(Descriptor& events) {
    std::array<char, 1024> ignored;
    while (::read(events.fd(), ignored.data(), ignored.size()) > 0) continue;
    struct stat status{};
    if (::fstat(fd_, &status) == 0 && status.st_nlink == 0) return on_deletion_();
    events.when_readable([&] { look(events); });
  }

  int fd_;
  Callback on_deletion_;
  std::optional<Descriptor> events_;
};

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
  controller::Controller controller{{owner, os::host_name(), ::getpid(), std::move(configured.policy)}, std::move(recovered), current_time()};

  const os::File journal = open_journal(home.daemon_log());
  const auto on_ready = [&] {
    os::check(::dup2(journal.fd(), STDERR_FILENO), "dup");
    note(fmt::format("roost {} started as process {}", version(), ::getpid()));
    std::fputs(configured.warnings.c_str(), stderr);
  };
  Loop loop;
  Daemon daemon{{loop, home, store, controller,
                 std::move(configured.node), owner.name, journal.fd(), on_ready}};
  loop.on_first_signal({SIGTERM, SIGINT}, [&] { daemon.stop(); });
  const DeletionWatch deletion{loop, home.daemon_lock(), lock->fd(), [&] { daemon.stop(); }};
  loop.run();
  note("stopped");
}

}  // namespace roost::daemon
