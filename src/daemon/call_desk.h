#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "config/home.h"
#include "daemon/askers.h"
#include "daemon/listener.h"
#include "daemon/seats.h"
#include "loop/first_frame.h"
#include "protocol/call.pb.h"

namespace roost::daemon {

/// A process on this machine that waits for a line. If this is dropped, it hears that it may try again.
struct PlacedCall {
  void refuse(std::string why, bool may_pass) const;
  void put_through(const os::File& line) const;

  controller::Asker asker;
  protocol::Call call;
  os::File socket;
  Seat seat;
};

/// Listens at the calls socket, and finds out who calls and for what.
class CallDesk {
 public:
  /// The policy must outlive this.
  CallDesk(Loop& loop, const Home& home, const protocol::Policy& policy,
           std::function<void(PlacedCall)> on_call);

 private:
  struct Visitor {
    uid_t uid = 0;
    PlacedCall placed;
    std::optional<FirstFrame> reading;
  };

  void admit(os::File socket);
  void take_call(controller::Caller caller, os::File socket, const std::string& frame);
  void take_verdict(controller::Caller caller, const Askers::Verdict& verdict);

  Loop& loop_;
  std::function<void(PlacedCall)> on_call_;
  Seats<uid_t> seats_;
  std::uint64_t callers_ = 0;
  std::map<controller::Caller, Visitor> visitors_;
  Askers askers_;
  Listener listener_;
};

}  // namespace roost::daemon
