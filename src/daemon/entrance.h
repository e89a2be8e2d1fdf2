#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/home.h"
#include "daemon/link_process.h"
#include "daemon/listener.h"
#include "daemon/seats.h"
#include "loop/first_frame.h"
#include "protocol/client.pb.h"

namespace roost::daemon {

/// A pipe whose node has said what it is for, and waits to hear whether it may go on.
struct Pipe {
  void accept(bool may_submit = false, const std::string& owner = {}) const;
  void refuse(std::string why, bool may_pass) const;

  protocol::Peer peer;
  protocol::Opening opening;
  os::File socket;
  Seat seat;
};

/// Says which side to upgrade, if the two cannot work together.
std::optional<std::string> objection_to_release(const protocol::Opening& opening, std::uint32_t own_revision);

/// The pool's port. Runs roost-link there, and lets in the pipes of every release that we can work with.
class Entrance {
 public:
  Entrance(Loop& loop, const Home& home, int journal, std::function<void(Pipe)> on_pipe);

  /// Takes the value of LISTEN. While that stays the same and works, no connection is disturbed.
  void listen(const std::string& address);
  const std::string& address() const { return address_; }

  /// Calls back, perhaps at once, when roost-link listens or has failed to.
  void when_settled(Callback callback);
  /// Why it does not listen although it should, as a sentence without its full stop.
  const std::string& failure() const { return failure_; }
  /// As in a token. Empty until it has listened.
  const std::string& pin() const { return pin_; }
  /// Every address at which another machine may reach it, the likeliest first.
  std::vector<std::string> ways_in() const;
  /// Adds the address and the token.
  void complete(protocol::Invited& invited, const std::string& secret) const;

 private:
  struct Arrival {
    Pipe pipe;
    std::optional<FirstFrame> reading;
  };

  void take_news(const protocol::LinkNews& news);
  void fail(const std::string& why);
  void settle();
  void admit(os::File socket);
  void take_peer(std::uint64_t id, os::File socket, const std::string& frame);
  void take_opening(std::uint64_t id, os::File socket, const std::string& frame);

  Loop& loop_;
  const Home& home_;
  std::function<void(Pipe)> on_pipe_;

  std::string address_, pin_, failure_;
  std::uint16_t port_ = 0;
  bool is_settled_ = true;
  std::vector<Callback> waiters_;
  Timer patience_;
  LinkProcess link_;

  std::optional<Listener> listener_;
  Seats<std::string> seats_;
  std::uint64_t last_arrival_ = 0;
  std::map<std::uint64_t, Arrival> arrivals_;
};

}  // namespace roost::daemon
