#pragma once

#include <functional>
#include <optional>

#include "config/home.h"
#include "daemon/channel.h"
#include "watch/watch.pb.h"

namespace roost::daemon {

/// Starts roost-watch, which writes its errors to `journal`. No file if that cannot be done.
os::File start_watcher(const Home& home, int journal);
/// Blocks for a few seconds at most, and closes the socket if the watcher has not reported by then.
watch::Inventory await_inventory(os::File& watcher);

/// Puts one question at a time to roost-watch, and replaces one that dies or hangs.
class WatchLink {
 public:
  /// The loss of a watcher comes as a report with no pid, whose inventory is broken.
  using OnReport = std::function<void(watch::Report)>;

  /// `watcher` has made its first report.
  WatchLink(Loop& loop, const Home& home, int journal, os::File watcher, OnReport on_report);

  bool is_ready() const { return channel_ && !is_waiting_; }
  void ask(const watch::Look& look);

 private:
  void connect(os::File watcher);
  void await_report();
  bool take_report(const std::string& frame);
  void give_up();

  Loop& loop_;
  OnReport on_report_;
  std::optional<Channel> channel_;
  pid_t pid_ = 0;
  bool is_waiting_ = false;
  Duration pause_{};
  Timer patience_, retry_;
};

}  // namespace roost::daemon
