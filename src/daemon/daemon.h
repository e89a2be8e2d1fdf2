#pragma once

#include <map>
#include <optional>

#include "config/home.h"
#include "controller/controller.h"
#include "daemon/clients.h"
#include "daemon/committer.h"
#include "daemon/configured.h"
#include "daemon/keeper_link.h"
#include "daemon/log_links.h"
#include "daemon/lookout.h"
#include "daemon/loop.h"
#include "daemon/scratch_watch.h"
#include "store/store.h"

namespace roost::daemon {

/// Joins the controller to the world: decide, commit, then act.
///
/// When a commit finds the disk full, the controller is ahead of the store, and nothing of that was promised.
/// So it is replaced by a frozen one, which shows what the store has and refuses most changes. When there is
/// room again that is replaced too, and the keeper, which keeps each outcome until it is committed, tells all
/// anew.
class Daemon {
 public:
  struct Parts {
    Loop& loop;
    const Home& home;
    store::Store& store;
    Stock stock;
    Configured configured;
    /// The socket to roost-watch, and what that has found.
    os::File watcher;
    agent::Roster roster;
    int journal;
    /// Called once commands can connect.
    Callback on_ready;
  };
  explicit Daemon(Parts parts);

  /// Reads the settings again, and forgets cards that have vanished. Returns the warnings, or throws and
  /// changes nothing.
  std::string reconfigure();

  /// Commits what is under way, lets the logs be written, and stops the loop. Runs carry on. Unless it is for
  /// good, the commands that were waiting look for another daemon.
  void stop(bool for_good);

 private:
  bool is_frozen() const { return !options_.trouble.empty(); }
  void start_controller(Stock stock);
  void replace_controller(Stock stock);
  std::string configure_for(agent::Roster roster);
  void adopt_cards();
  void adopt(protocol::Node node);
  void open_doors();
  void take_request(controller::Caller caller, const controller::Asker& asker, protocol::Request request);
  void serve_request(controller::Caller caller, const controller::Asker& asker, protocol::Request request);
  void take_report(const protocol::AgentReport& report);
  void take_sighting(const protocol::Sighting& sighting);
  void plan_turn();
  void turn();
  bool has_chores(Time now) const;
  void commit(Time now);
  void act_on(Batch& batch);

  Loop& loop_;
  const Home& home_;
  controller::Options options_;
  std::optional<controller::Controller> controller_;
  Callback on_ready_;
  Timer alarm_, keeper_patience_;
  LogLinks logs_;
  Clients clients_;
  KeeperLink keeper_;
  ScratchWatch scratch_;
  Lookout lookout_;
  Committer committer_;
  /// Those of the batch that is being committed.
  std::vector<protocol::AgentOrder> start_orders_;
  /// Requests that wait for a look at the machine.
  std::map<controller::Caller, std::pair<controller::Asker, protocol::Request>> deferred_;
  /// No job may start between meeting the keeper and seeing what else is on the machine.
  bool awaits_look_ = false;
  bool turn_is_planned_ = false, is_stopping_ = false, stops_for_good_ = false;
  /// The history may be over its limit.
  bool is_untidy_ = true;
  /// When a frozen daemon next looks for room, and the pause that led to that.
  Time room_due_;
  Duration room_pause_{};
};

}  // namespace roost::daemon
