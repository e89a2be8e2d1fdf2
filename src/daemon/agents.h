#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "daemon/channel.h"
#include "daemon/entrance.h"
#include "daemon/node_clock.h"

namespace roost::daemon {

/// The agent pipes of the members that are connected, one each. What comes out of them is in the name that
/// TLS has shown, and on our clock.
class Agents {
 public:
  /// None of them may call drop() or admit().
  struct Callbacks {
    /// Once this is false, the node is no longer listened to.
    std::function<bool(const protocol::Peer&)> is_member;
    std::function<void(const std::string& node, const protocol::Contact&)> on_contact;
    /// It may throw, which ends that node's pipe.
    std::function<void(protocol::AgentReport&)> on_report;
    std::function<void(const std::string& node, const protocol::FromNode::Declined&)> on_declined;
    std::function<void(const std::string& node)> on_leaving, on_end;
  };
  Agents(Loop& loop, Callbacks callbacks);

  /// Answers the pipe, which takes the place of any earlier one of that node's.
  void admit(Pipe pipe, bool may_submit);
  /// Whether it is connected, and has beaten.
  bool has(const std::string& node) const;
  void drop(const std::string& node);
  /// With an address, they first hear that the controller moves there.
  void drop_all(const std::string& next_address = {});

  /// Beats must be frequent enough to renew it.
  void note_lease(Duration lease);
  void set_busy(bool is_busy);

  /// Goes up with each report that lists all of a node's runs. The controller then gives again whatever
  /// orders still hold for that node.
  std::uint64_t greetings() const { return greetings_; }
  /// For an order that was decided when greetings() was that. It goes at the next flush, if at all.
  void order(protocol::AgentOrder order, std::uint64_t greetings);
  void flush();
  /// Returns false if the node is not connected.
  bool send(const std::string& node, const protocol::ToNode& message);

 private:
  struct Agent {
    protocol::Peer peer;
    std::string version;
    Seat seat;
    std::optional<Channel> channel;
    NodeClock clock;
    bool has_beaten = false, thinks_us_busy = false, has_rival = false;
    /// The number of its latest, or 0.
    std::uint64_t greeting = 0;
    /// The pause that it was last told to keep, and about how long it has said nothing.
    Duration pace{}, silence{};
  };

  bool is_impostor(const protocol::Peer& peer);
  bool take_frame(Agent& agent, const std::string& frame);
  void take_beat(Agent& agent, const protocol::Beat& beat);
  void take_report(Agent& agent, protocol::AgentReport& report);
  void drop_the_silent();

  Loop& loop_;
  Callbacks callbacks_;
  std::map<std::string, Agent> agents_;
  std::set<std::string> unflushed_;
  std::uint64_t greetings_ = 0;
  bool is_busy_ = false;
  Duration pace_;
  Timer roll_call_;
};

}  // namespace roost::daemon
