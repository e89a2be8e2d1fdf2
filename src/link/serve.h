#pragma once

#include <list>
#include <string>

#include "link/credentials.h"
#include "link/sockets.h"
#include "link/strangers.h"
#include "link/transport.h"

namespace roost::link {

/// The controller's end: turns each stream from a node into a connection to roostd, and signs certificates
/// when roostd agrees.
class Server {
 public:
  Server(Loop& loop, const std::string& state, const Endpoint& address, std::string socket);

  std::string pin() const { return authority_.pin(); }
  std::uint16_t port() const { return port_; }

 private:
  class Visit;

  void on_connection(os::File connection, const SocketAddress& from);
  void on_arrival(Arrival arrival);

  Loop& loop_;
  std::string socket_;
  Authority authority_;
  std::uint16_t port_ = 0;
  std::function<void(os::File)> serve_connection_;
  std::list<Acceptor> acceptors_;
  Strangers strangers_;
  Timer sweep_;
};

}  // namespace roost::link
