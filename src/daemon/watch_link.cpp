#include "daemon/watch_link.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>

#include "daemon/journal.h"
#include "os/error.h"
#include "os/socket.h"
#include "os/spawn.h"

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;

/// Both are longer than the watcher's own patience with the driver.
constexpr Duration patience_at_first = 5s, patience = 10s;
constexpr Duration shortest_pause = 100ms, longest_pause = 1min;

watch::Inventory no_watcher() {
  watch::Inventory inventory;
  inventory.set_state(watch::Inventory::BROKEN);
  inventory.set_fault("roost-watch, which looks at the cards, does not answer");
  return inventory;
}

}  // namespace

os::File start_watcher(const Home& home, int journal) try {
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  os::spawn_detached({os::sibling_program("roost-watch"), home.path()}, theirs.fd(), journal);
  return std::move(ours);
} catch (const std::exception& error) {
  warn(error.what());
  return {};
}

watch::Inventory await_inventory(os::File& watcher) {
  os::FrameReader frames;
  pollfd watched{watcher.fd(), POLLIN};
  const auto wait = [&] { return ::poll(&watched, 1, patience_at_first.count()); };
  while (watcher && os::uninterrupted(wait) > 0 && frames.fill(watcher.fd())) {
    const auto frame = frames.next();
    if (watch::Report report; frame && report.ParseFromString(*frame)) return report.inventory();
  }
  watcher.close();
  return no_watcher();
}

WatchLink::WatchLink(Loop& loop, const Home& home, int journal, os::File watcher, OnReport on_report)
    : loop_{loop},
      on_report_{std::move(on_report)},
      patience_{loop,
                [this] {
                  if (pid_ > 0)
                    ::kill(pid_, SIGKILL);  // It has the socket open, so the pid is still its own.
                  give_up();
                }},
      retry_{loop, [this, &home, journal] {
               await_report();
               connect(start_watcher(home, journal));
             }} {
  connect(std::move(watcher));
}

void WatchLink::connect(os::File watcher) {
  if (!watcher) return patience_.set(current_time());
  channel_.emplace(
      loop_, std::move(watcher), [this](const std::string& frame) { return take_report(frame); },
      [this] { give_up(); });
}

void WatchLink::ask(const watch::Look& look) {
  if (channel_) channel_->send(look);
  await_report();
}

void WatchLink::await_report() {
  is_waiting_ = true;
  patience_.set(current_time() + patience);
}

bool WatchLink::take_report(const std::string& frame) {
  watch::Report report;
  if (!report.ParseFromString(frame)) return false;
  pid_ = report.pid();
  is_waiting_ = false;
  patience_.set(std::nullopt);
  if (report.has_sighting()) pause_ = {};
  on_report_(std::move(report));
  return true;
}

void WatchLink::give_up() {
  if (pause_ == Duration{}) warn("roost-watch has gone or does not answer, so another is started");
  channel_.reset();
  pid_ = 0;
  patience_.set(std::nullopt);
  pause_ = std::clamp(2 * pause_, shortest_pause, longest_pause);
  retry_.set(current_time() + pause_);
  watch::Report loss;
  *loss.mutable_inventory() = no_watcher();
  on_report_(std::move(loss));
}

}  // namespace roost::daemon
