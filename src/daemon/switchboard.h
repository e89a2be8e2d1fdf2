#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "daemon/answering.h"
#include "daemon/call_desk.h"
#include "daemon/entrance.h"
#include "daemon/splice.h"

namespace roost::daemon {

/// Joins each call to the worker that answers it, on this machine or on a member. See protocol/call.proto.
class Switchboard {
 public:
  struct Callbacks {
    /// Throws Refusal if the call is not allowed, and anything else if it may be later.
    /// The brief's node is empty for this machine.
    std::function<protocol::Brief(const controller::Asker&, const protocol::Call&)> brief_for;
    /// Returns false if the node is not connected.
    std::function<bool(const std::string& node, const protocol::ToNode&)> send;
    std::function<os::File(const std::string& user)> start_worker;
  };
  /// The policy must outlive this.
  Switchboard(Loop& loop, const Home& home, const protocol::Policy& policy, Callbacks callbacks);

  /// From now on this machine's processes can call too.
  void open_desk();
  void close_desk() { desk_.reset(); }

  void take_call(Pipe pipe);
  void take_answer(Pipe pipe);
  void take_refusal(const std::string& node, const protocol::FromNode::Declined& declined);
  /// Returns what behaves as the socket to a new log worker of the user's on that node.
  os::File call_log_worker(const std::string& node, const std::string& user);

  /// For the end of its agent pipe. Users' lines stay, as they may outlast the fault.
  void lose_touch_with(const std::string& node);
  /// Ends every call from or to it.
  void cut_off(const std::string& node);
  /// Ends every call that leaves this machine.
  void cut_all();

 private:
  /// Whoever waits for a line.
  struct Origin {
    /// Empty for this machine.
    std::string node;
    Seat seat;
    std::function<void(const std::string& why, bool may_pass)> refuse;
    /// Tells them that they are through, and returns our end of their line.
    std::function<os::File()> put_through;
  };
  struct Line {
    Origin origin;
    std::string to;
    Seat answerers_seat;
    bool carries_logs = false;
    /// One of these three is present.
    std::optional<Timer> ringing;
    std::optional<Splice> splice;
    std::optional<Answering> answering;
  };

  void take_local_call(PlacedCall call);
  void take_verdict(controller::Caller caller, const Askers::Verdict& verdict);
  void place(Origin origin, const controller::Asker& asker, const protocol::Call& call);
  void connect(Origin origin, const protocol::Brief& brief);
  void ring(std::uint64_t ticket, const protocol::Brief& brief);
  void end_line(std::uint64_t ticket, const std::string& why, bool may_pass);
  void end_lines(const std::string& node, const std::function<bool(const Line&)>& is_affected);

  Loop& loop_;
  const Home& home_;
  const protocol::Policy& policy_;
  Callbacks callbacks_;
  std::optional<CallDesk> desk_;

  Askers askers_;
  std::map<controller::Caller, std::pair<Origin, protocol::Call>> unidentified_;

  Splicer splicer_;
  std::uint64_t last_ticket_;
  std::map<std::uint64_t, Line> lines_;
};

}  // namespace roost::daemon
