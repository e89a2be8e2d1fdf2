#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "loop/loop.h"
#include "web/http.h"

namespace roost::web {

/// Call it once, on the loop's thread, now or later. The client may have gone by then.
using Reply = std::function<void(const Response&)>;

/// Serves HTTP on the loop. A client that is slow, silent or does not read holds a socket and no thread, and
/// only for a while; when there are too many, the one that has kept us waiting longest goes.
class Server {
 public:
  /// It must not block. What it throws is the reply.
  using Handler = std::function<void(const Request&, const Reply&)>;

  Server(Loop& loop, os::File listener, Handler handler);
  ~Server();

 private:
  class Connection;

  void accept();
  void make_room();

  Loop& loop_;
  Descriptor listener_;
  Handler handler_;
  Timer next_accept_;
  std::map<std::uint64_t, std::shared_ptr<Connection>> connections_;
  std::uint64_t last_id_ = 0;
};

}  // namespace roost::web
