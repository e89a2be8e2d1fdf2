#pragma once

#include <functional>
#include <optional>
#include <string>

#include "link/endpoint.h"
#include "loop/loop.h"

namespace roost::link {

/// Takes the connections that come to a listening socket. They do not block.
class Acceptor {
 public:
  using OnConnection = std::function<void(os::File, const SocketAddress&)>;
  Acceptor(Loop& loop, os::File listener, OnConnection on_connection);

 private:
  void accept();

  Descriptor listener_;
  OnConnection on_connection_;
  Timer pause_;
};

/// Reads one short frame and no byte beyond it, and then gives the socket back. There is neither if the
/// socket ends first, or if the frame is long.
void read_frame(Loop& loop, os::File socket,
                std::function<void(os::File, std::optional<std::string>)> callback);

/// Writes a line to the daemon's log.
void complain(std::string_view trouble);

}  // namespace roost::link
