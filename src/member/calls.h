#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "daemon/answering.h"
#include "daemon/call_desk.h"
#include "daemon/splice.h"
#include "member/lifeline.h"
#include "member/steward.h"
#include "worker/threads.h"

namespace roost::member {

/// A node's part in calls: it puts its users' through to the controller, and starts a worker for each that
/// the controller puts through to it.
class Calls {
 public:
  Calls(Loop& loop, const Home& home, int journal, const Steward& steward, Lifeline& lifeline);

  void answer(const protocol::Summons& summons);
  /// Lets the log workers go. The controller calls for others when it is back.
  void drop_logs() { logs_.clear(); }

 private:
  struct Outgoing {
    daemon::PlacedCall placed;
    std::optional<Knock> knock;
  };
  struct Incoming {
    std::optional<Knock> knock;
    std::optional<daemon::Answering> answering;
  };

  void place(daemon::PlacedCall placed);
  void await_verdicts();
  void decline(const protocol::Summons& summons, const protocol::CallOutcome& outcome);
  void pick_up(const protocol::Summons& summons);
  void hand_over(std::uint64_t id, const protocol::Brief& brief, os::File line);

  Loop& loop_;
  const Home& home_;
  int journal_;
  const Steward& steward_;
  Lifeline& lifeline_;
  /// Tickets will not do, as each controller counts its own.
  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, Outgoing> outgoing_;
  std::map<std::uint64_t, Incoming> incoming_;
  daemon::Splicer splicer_;
  /// By user.
  std::map<std::string, daemon::Splice> logs_;
  /// The user database may hang.
  worker::Threads look_ups_;
  Descriptor verdicts_;
  daemon::CallDesk desk_;
};

}  // namespace roost::member
