#include <fcntl.h>
#include <poll.h>

#include <csignal>

#include <fmt/core.h>

#include "client/end_daemons.h"
#include "client/pool.h"
#include "os/exists.h"
#include "os/lock.h"
#include "os/processes.h"
#include "os/tree.h"

namespace roost::client {
namespace {

/// Longer than the worker waits for a mount that does not answer.
constexpr int patience_ms = 20'000;
constexpr int glance_ms = 1;

bool ends_within(pid_t pid, int milliseconds) {
  for (int waited = 0; waited < milliseconds; waited += glance_ms) {
    const auto status = os::process_status(pid);
    if (!status || status->is_zombie) return true;
    ::poll(nullptr, 0, glance_ms);
  }
  return false;
}

/// Returns whether anyone held the lock.
bool end_holder(const std::string& lock, int signal) {
  bool was_held = false;
  // Another may have been waiting for it.
  while (const auto pid = os::lock_holder(lock)) {
    if (*pid <= 0)
      throw std::runtime_error{fmt::format("'{}' is held on another machine or in another container", lock)};
    was_held = true;
    ::kill(*pid, signal);
    // The pool survives SIGKILL at any moment, so one that does not answer gets that.
    if (!ends_within(*pid, patience_ms)) ::kill(*pid, SIGKILL);
  }
  return was_held;
}

}  // namespace

bool end_daemons(const Home& home, int signal) {
  const bool was_running = end_holder(home.daemon_lock(), signal);
  end_holder(home.keeper_lock(), SIGTERM);
  end_holder(home.worker_lock(), 0);  // It leaves by itself, once the logs are written.
  return was_running;
}

Stopped stop_pool(const Home& home) {
  if (home.is_shared()) {
    throw std::runtime_error{
        "this is the system pool, which systemd starts and stops.\n"
        "  To start no more jobs:  roost drain\n"
        "  To stop the daemon:     sudo systemctl stop roost   (running jobs carry on)"};
  }
  if (!os::exists(home.state())) return {};
  home.prepare();
  const os::File no_new_start = os::lock_file(home.start_lock());
  Stopped stopped{.was_running = end_daemons(home, SIGTERM)};
  for (const std::string& run : os::list_folder(home.runs())) {
    if (os::is_flocked(os::File{home.runs() + '/' + run, O_RDONLY})) ++stopped.jobs_left_running;
  }
  return stopped;
}

}  // namespace roost::client
