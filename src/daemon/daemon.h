#pragma once

#include "config/home.h"
#include "controller/controller.h"
#include "daemon/clients.h"
#include "daemon/committer.h"
#include "daemon/keeper_link.h"
#include "daemon/log_link.h"
#include "daemon/loop.h"
#include "store/store.h"

namespace roost::daemon {

/// Joins the controller to the world: decide, commit, then act.
class Daemon {
 public:
  struct Parts {
    Loop& loop;
    const Home& home;
    store::Store& store;
    controller::Controller& controller;
    protocol::Node node;
    std::string owner;
    int journal;
    /// Called once commands can connect.
    Callback on_ready;
  };
  explicit Daemon(Parts parts);

  /// Commits what is under way, lets the logs be written, and stops the loop. Runs carry on. Unless it is for
  /// good, the commands that were waiting start another daemon.
  void stop(bool for_good);

 private:
  void take_request(controller::Caller caller, protocol::Request request);
  protocol::Reply reconfigure();
  void take_report(const protocol::AgentReport& report);
  void plan_turn();
  void turn();
  void commit();
  void act_on(Batch& batch);

  Loop& loop_;
  const Home& home_;
  controller::Controller& controller_;
  std::string owner_;
  Callback on_ready_;
  Timer alarm_;
  LogLink logs_;
  Clients clients_;
  KeeperLink keeper_;
  Committer committer_;
  bool turn_is_planned_ = false, is_stopping_ = false, stops_for_good_ = false;
};

}  // namespace roost::daemon
