#pragma once

#include <string>
#include <utility>
#include <vector>

#include "daemon/tenure.h"
#include "member/allegiance.h"
#include "member/calls.h"
#include "member/commands.h"
#include "member/lifeline.h"
#include "member/steward.h"

namespace roost::member {

/// The daemon of a node. It has no store and decides nothing: all that it knows of a run is the keeper's
/// record, which stays until the controller has committed the outcome.
class Agent {
 public:
  /// Commands can connect when this returns.
  Agent(Loop& loop, const daemon::Tenure& tenure, daemon::Premises premises);

  /// As those of daemon::Daemon.
  std::string reconfigure() { return steward_.reconfigure(); }
  void stop(bool for_good);

 private:
  void take_message(protocol::ToNode message);
  void take_loss();
  void take_removal();
  void pass_on(protocol::AgentReport report);

  void take_request(Caller caller, const controller::Asker& asker, protocol::Request request);
  void require_administrator(const controller::Asker& asker, std::string_view deed) const;
  Allegiance::OnReply reply_to(Caller caller);
  void leave_for(Caller caller);
  void reconfigure_for(Caller caller);
  void answer_reconfigurers();
  protocol::Reply describe(const controller::Asker& asker) const;

  Loop& loop_;
  const Home& home_;
  Lifeline lifeline_;
  Steward steward_;
  Calls calls_;
  Allegiance allegiance_;
  Commands commands_;
  /// Whether the controller has read a list of our runs from this pipe.
  bool is_known_ = false;
  /// Their answers wait until the controller has the new description, so that `roost status` shows it.
  std::vector<std::pair<Caller, protocol::Reply>> reconfigurers_;
  Timer patience_;
};

}  // namespace roost::member
