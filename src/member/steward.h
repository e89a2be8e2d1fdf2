#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/keeper_link.h"
#include "daemon/tenure.h"
#include "daemon/upkeep.h"
#include "protocol/pipe.pb.h"

namespace roost::member {

/// Looks after this machine for a controller elsewhere: orders go to the keeper, and reports come out.
class Steward {
 public:
  struct Callbacks {
    std::function<void(protocol::AgentReport)> on_report;
    /// Orders may have been lost with it.
    Callback on_keeper_loss;
    /// If any: gets all that the keeper says, also while nothing is reported.
    std::function<void(const protocol::AgentReport&)> on_runs;
  };
  /// A personal node acts for `owner`, if their name in the pool is not that of its own account.
  Steward(Loop& loop, const daemon::Tenure& tenure, daemon::Premises premises, Callbacks callbacks,
          std::string owner = {});

  const protocol::Node& node() const { return keeper_.node(); }
  /// What this machine's roost.conf says. Only who administers the node, and may run jobs on it, counts.
  const protocol::Policy& policy() const { return policy_; }
  /// The only user whom this node acts for. Empty in a shared pool.
  const std::string& owner() const { return owner_; }
  /// Without one, live_runs() may be wrong.
  bool has_keeper() const { return has_keeper_; }
  std::size_t live_runs() const { return live_runs_.size(); }

  /// Reports begin with the node, all its runs and a fresh sighting, and go on until the next of these two.
  void begin_reporting();
  void stop_reporting();
  /// Kills and forgets every run, until reports begin again.
  void end_all_runs();

  void obey(protocol::ToNode& message);
  std::string reconfigure() { return upkeep_.reconfigure(); }
  /// Calls back after a fresh sighting, or when it has waited enough for one.
  void after_look(Callback callback);

 private:
  enum class Stance { silent, awaiting_list, reporting, ending_runs };

  void take_settings(daemon::Configured fresh);
  void adopt(protocol::Node node);
  void take_report(const protocol::AgentReport& report);
  void take_sighting(const protocol::Sighting& sighting);
  void release_reports(std::uint64_t round);
  void turn_down(const protocol::StartRun& start);

  const Home& home_;
  std::string owner_;
  Callbacks callbacks_;
  protocol::Policy policy_;
  Stance stance_ = Stance::silent;
  bool has_keeper_ = false;
  std::set<std::uint64_t> live_runs_;
  /// A list of all runs and what has followed it. They wait for a look at what else is on the machine, since
  /// jobs start as soon as the controller has the list.
  std::vector<protocol::AgentReport> held_;
  std::optional<protocol::Sighting> sighting_;
  daemon::KeeperLink keeper_;
  daemon::Upkeep upkeep_;
};

}  // namespace roost::member
