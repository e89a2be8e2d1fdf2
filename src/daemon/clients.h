#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/home.h"
#include "controller/effects.h"
#include "daemon/askers.h"
#include "daemon/channel.h"
#include "daemon/listener.h"
#include "daemon/log_links.h"
#include "daemon/seats.h"

namespace roost::daemon {

/// The commands that are connected to the daemon. A connection is a Caller, and has one request in flight.
/// Users take turns, and what each can make the daemon hold is bounded.
class Clients {
 public:
  struct Callbacks {
    /// There is work for serve().
    Callback on_work;
    std::function<void(controller::Caller, const controller::Asker&, protocol::Request)> on_request;
    std::function<void(controller::Caller)> on_hang_up;
  };
  /// The policy must outlive this.
  Clients(Loop& loop, const Home& home, const protocol::Policy& policy, const LogLinks& logs,
          Callbacks callbacks);

  void listen();
  /// For a command that a submit host passes on.
  void admit(os::File socket, const std::string& node, const std::string& user, Seat seat);
  /// Ends the node's connections. An answer that is ready is sent first.
  void dismiss(const std::string& node);
  /// Hands over requests for a slice of time.
  void serve();
  /// For when all that was handed over is on its way to the store. Until then a request weighs on its user
  /// even if its sender has gone, or hanging up would be a way around the limit.
  void end_orphans();
  /// Hands over again those that have had no answer, for a controller that has not seen them.
  void ask_again();

  /// An answer waits for its own user's event logs to catch up with it, so that whoever has heard of a change
  /// finds it there.
  void answer(controller::Answer answer, Time now);
  /// Sends the answers that have waited enough, and returns when the next one will have.
  std::optional<Time> release_answers(Time now);

  /// Takes no more connections or requests.
  void close_doors() { listener_.reset(); }
  /// Sends the answers that are left, and then this to everyone on this machine. Others' commands wait for
  /// the next daemon.
  void say_farewell(const std::optional<protocol::Reply>& farewell);

 private:
  struct User {
    std::size_t connections = 0, bytes = 0;
    /// The weight of the requests that are with the controller.
    int load = 0;
    std::deque<controller::Caller> line;
  };
  struct Connection {
    Who who;
    /// Empty for this machine.
    std::string node;
    Seat seat;
    std::optional<Channel> channel;
    std::optional<controller::Asker> asker;
    /// The first stays until it is answered.
    std::list<std::string> requests;
    /// Whether a request is in line, with the controller, or has its answer held.
    bool is_busy = false;
    bool is_dismissed = false;
    std::size_t held_bytes = 0, counted_bytes = 0;
  };
  struct Errand {
    Who who;
    int weight;
  };
  struct HeldAnswer {
    controller::Answer answer;
    Time since;
    std::uint64_t last_log_entry;
  };

  // clients.cpp
  void admit_local(os::File socket);
  void open(controller::Caller caller, os::File socket);
  void take_verdict(controller::Caller caller, const Askers::Verdict& verdict);
  bool admit_bytes(Connection& connection, std::size_t size, std::string_view start);
  bool take_request(controller::Caller caller, std::string frame);
  void recount(Connection& connection);
  void drop(controller::Caller caller);
  void tidy(const Who& who);

  // requests.cpp
  void line_up(controller::Caller caller);
  void hand_over(User& user);
  void end_errand(controller::Caller caller);
  void send(controller::Caller caller, const protocol::Reply& reply);

  static constexpr std::size_t most_bytes = std::size_t{320} << 20;
  static std::string too_many_bytes();

  Loop& loop_;
  const Home& home_;
  const LogLinks& logs_;
  Callbacks callbacks_;
  std::size_t most_connections_;
  Askers askers_;
  std::optional<Listener> listener_;
  std::uint64_t callers_ = 0;
  std::map<Who, User> users_;
  std::map<controller::Caller, Connection> connections_;
  std::map<controller::Caller, Errand> errands_;
  std::vector<controller::Caller> orphans_;
  std::map<controller::Caller, HeldAnswer> held_;
};

}  // namespace roost::daemon
