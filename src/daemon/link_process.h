#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/channel.h"
#include "protocol/pipe.pb.h"

namespace roost::daemon {

/// Starts roost-link, which writes its errors to `journal`, and returns the socket that is its standard
/// input. Throws if it cannot be started.
os::File start_link(std::vector<std::string> arguments, int journal);

/// Keeps one roost-link running: after one ends, another starts, with a pause that grows while they fail.
class LinkProcess {
 public:
  /// Each end that was not asked for comes as one failure. The callback may call run() and stop().
  using OnNews = std::function<void(const protocol::LinkNews&)>;

  LinkProcess(Loop& loop, int journal, OnNews on_news);

  /// It starts from the loop, once the one before has left its port or socket.
  void run(std::vector<std::string> arguments);
  void stop() { run({}); }

 private:
  void start();
  bool take_news(const std::string& frame);
  void mourn();

  Loop& loop_;
  int journal_;
  OnNews on_news_;
  std::vector<std::string> arguments_;
  std::optional<Channel> channel_;
  bool is_dismissed_ = false;
  std::string failure_;
  Time started_at_;
  Duration pause_{};
  Timer next_start_;
};

}  // namespace roost::daemon
