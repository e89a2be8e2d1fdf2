#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "daemon/tenure.h"
#include "member/calls.h"
#include "member/commands.h"
#include "member/lifeline.h"
#include "member/steward.h"
#include "tenant/grant.h"
#include "tenant/notices.h"
#include "tenant/quarantine.h"

namespace roost::tenant {

/// The daemon of an allocation. It is a member::Agent that serves no command, and stops the loop when it has
/// no more time or no more use.
class Tenant {
 public:
  Tenant(Loop& loop, const daemon::Tenure& tenure, daemon::Premises premises, const protocol::Ticket& ticket,
         Grant grant);

  /// Once the loop has stopped: why, as a sentence without its full stop.
  const std::string& last_words() const { return last_words_; }

 private:
  void take_message(protocol::ToNode message);
  void take_loss();
  void take_notice(Notices::Notice notice);
  void note_runs(const protocol::AgentReport& report);
  void pass_on(protocol::AgentReport report);
  void release_ends();
  void send(protocol::AgentReport report);

  void plan_giving_up();
  void wind_up(std::string why);
  void stop_runs();
  void leave_if_done();
  void leave(std::string why);

  Loop& loop_;
  Grant grant_;
  Duration patience_;
  Quarantine quarantine_;
  /// Those that the keeper has, or is about to.
  std::map<std::uint64_t, launch::RunState> runs_;
  /// Since when we have had no controller and no program at work.
  std::optional<Time> useless_since_;
  /// Whether the controller has had a list of our runs on this pipe.
  bool has_listed_ = false;
  bool is_winding_up_ = false, is_orphan_ = false;
  std::string last_words_;

  Notices notices_;
  member::Lifeline lifeline_;
  member::Steward steward_;
  member::Calls calls_;
  member::Commands commands_;
  Timer release_, giving_up_, jobs_end_, last_moment_;
};

}  // namespace roost::tenant
