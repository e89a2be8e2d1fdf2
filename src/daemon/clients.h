#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "controller/effects.h"
#include "daemon/channel.h"
#include "daemon/log_link.h"

namespace roost::daemon {

/// The daemon's socket, and the commands that are connected to it. A connection is a Caller.
class Clients {
 public:
  struct Callbacks {
    std::function<void(controller::Caller, protocol::Request)> on_request;
    std::function<void(controller::Caller)> on_hang_up;
  };
  Clients(Loop& loop, const LogLink& logs, Callbacks callbacks);

  void listen(const std::string& path);

  /// An answer waits for the event logs to catch up with it, so that whoever has heard of a change finds it
  /// there.
  void answer(controller::Answer answer);
  /// Sends the answers that have waited enough, and returns when the next one will have.
  std::optional<Time> release_answers(Time now);

  /// Takes no more connections or requests.
  void close_doors();
  /// Sends the answers that are left, and then this to everyone.
  void say_farewell(const std::optional<protocol::Reply>& farewell);

 private:
  struct HeldAnswer {
    controller::Answer answer;
    std::uint64_t last_log_entry;
  };

  void accept_all();
  void admit(os::File socket);
  void send(controller::Caller caller, const protocol::Reply& reply);

  Loop& loop_;
  const LogLink& logs_;
  Callbacks callbacks_;
  std::optional<Descriptor> listener_;
  Timer accept_again_;
  std::map<controller::Caller, Channel> channels_;
  std::uint64_t callers_ = 0;
  std::list<HeldAnswer> held_;
};

}  // namespace roost::daemon
