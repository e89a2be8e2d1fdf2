#pragma once

#include <functional>
#include <string>

#include "loop/loop.h"

namespace roost::daemon {

/// The daemon's socket. It replaces whatever is at the path.
class Listener {
 public:
  Listener(Loop& loop, const std::string& path, bool is_public, std::function<void(os::File)> on_connection);

 private:
  void accept_some();

  Descriptor socket_;
  std::function<void(os::File)> on_connection_;
  Timer again_;
};

}  // namespace roost::daemon
