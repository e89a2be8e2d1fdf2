#pragma once

#include <list>
#include <optional>
#include <string>

#include "link/approach.h"
#include "link/credentials.h"
#include "link/sockets.h"

namespace roost::link {

/// A node's end: turns each connection to `socket` into a stream to the controller.
///
/// A line that has failed is dropped, and the next pipe makes a new one. So there is no backoff to wait out
/// after a fault, and the daemon sets the pace of the attempts.
class Dialer {
 public:
  Dialer(Loop& loop, std::string state, Endpoint controller, const std::string& socket);

 private:
  void open_pipe(os::File socket, const std::optional<std::string>& first_frame);
  Line& line_for_orders();
  Line& line_for_call();
  void adopt(const std::string& renewed);

  Loop& loop_;
  std::string state_;
  Endpoint controller_;
  Credentials credentials_;
  std::optional<Line> orders_line_;
  std::list<Line> call_lines_;
  Acceptor acceptor_;
};

}  // namespace roost::link
