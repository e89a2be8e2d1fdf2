#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "daemon/clients.h"
#include "member/lifeline.h"

namespace roost::member {

using controller::Caller;

/// The commands that are connected to a node. They have the turns and bounds that they would have on the
/// controller, and each gets a pipe of its own to there.
class Commands {
 public:
  /// Must lead to one call of answer() or forward().
  using OnRequest = std::function<void(Caller, const controller::Asker&, protocol::Request)>;

  /// The policy must outlive this.
  Commands(Loop& loop, const Home& home, const protocol::Policy& policy, const Lifeline& lifeline,
           OnRequest on_request);

  /// These do nothing for a caller who has gone.
  void answer(Caller caller, protocol::Reply reply);
  void forward(Caller caller, protocol::Request request);

  /// For when the controller has fallen silent: those who wait for it are told so, and ask again.
  void cut_pipes(const std::string& why);
  void close(const std::optional<protocol::Reply>& farewell);

 private:
  struct Relay {
    std::string user;
    std::optional<Knock> knock;
    std::optional<daemon::Channel> pipe;
    bool awaits_reply = false;
  };

  void plan_turn();
  void turn();
  void take_opened(Caller caller, const protocol::Request& request, os::File pipe,
                   const protocol::Opened& opened);
  bool take_reply(Caller caller, const std::string& frame);
  void cut(Caller caller, const std::string& why);

  Loop& loop_;
  const Lifeline& lifeline_;
  /// It has no entries. The controller has held each answer until its records were in the logs.
  daemon::LogLinks logs_;
  daemon::Clients clients_;
  std::map<Caller, Relay> relays_;
  bool turn_is_planned_ = false;
};

}  // namespace roost::member
