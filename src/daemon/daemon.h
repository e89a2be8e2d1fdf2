#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "config/home.h"
#include "controller/controller.h"
#include "daemon/clients.h"
#include "daemon/committer.h"
#include "daemon/configured.h"
#include "daemon/hub.h"
#include "daemon/inherited_leases.h"
#include "daemon/joining.h"
#include "daemon/keeper_link.h"
#include "daemon/log_links.h"
#include "daemon/upkeep.h"
#include "daemon/voyages.h"
#include "loop/loop.h"
#include "store/store.h"

namespace roost::daemon {

/// Joins the controller to the world: decide, commit, then act.
///
/// When a commit finds the disk full, the controller is ahead of the store, and nothing of that was promised.
/// So it is replaced by a frozen one, which shows what the store has and refuses most changes. When there is
/// room again that is replaced too, and the keeper, which keeps each outcome until it is committed, tells all
/// anew, as does each member. The controller of a pool that has moved is frozen for good.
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

  std::string reconfigure() { return upkeep_.reconfigure(); }

  /// Commits what is under way, lets the logs be written, and stops the loop. Runs carry on. Unless it is for
  /// good, the commands that were waiting look for another daemon.
  void stop(bool for_good);

 private:
  bool is_frozen() const { return !options_.trouble.empty(); }

  // daemon.cpp
  void start_controller(Stock stock);
  void replace_controller(Stock stock);
  void open_doors();
  void take_report(const protocol::AgentReport& report);
  void take_sighting(const protocol::Sighting& sighting);
  void take_voyage(const std::string& tag, const protocol::VoyageReport& report);
  void plan_turn();
  void turn();
  void give_head_starts(Time now);
  std::optional<Time> room_due() const;
  bool has_chores(Time now) const;
  void commit(Time now);
  [[noreturn]] void die_of(const std::exception_ptr& failure);
  void act_on(Batch& batch);
  void give_orders(Batch& batch);

  // services.cpp
  void take_request(controller::Caller caller, const controller::Asker& asker, protocol::Request request);
  Callback unless_gone(controller::Caller caller, Callback callback);
  void forget(controller::Caller caller);
  void serve_request(controller::Caller caller, const controller::Asker& asker, protocol::Request request);
  void refuse(controller::Caller caller, std::string why);
  void require_local_administrator(const controller::Asker& asker, std::string_view deed) const;
  void require_port();
  void prepare_invitation(controller::Caller caller, const controller::Asker& asker,
                          const protocol::Invite& request);
  void pass_on(controller::Answer answer, Time now);
  void serve_reconfigure(controller::Caller caller, const controller::Asker& asker);
  void take_settings(Configured fresh);
  void adopt(protocol::Node node);

  // moving.cpp
  void back_up(controller::Caller caller, const controller::Asker& asker, const protocol::Backup& request);
  void forget_backup(controller::Caller caller);
  void finish_backup(const Batch::Backup& backup);
  void require_settled(const protocol::Request& request) const;
  void join(controller::Caller caller, const controller::Asker& asker, const protocol::Join& request);
  void follow_pool();
  void begin_joining(const protocol::Join& request, const Joining::OnReply& on_reply);

  Loop& loop_;
  const Home& home_;
  int journal_;
  std::string listen_;
  controller::Options options_;
  std::optional<controller::Controller> controller_;
  Callback on_ready_;
  Timer alarm_, keeper_patience_;
  LogLinks logs_;
  Clients clients_;
  KeeperLink keeper_;
  InheritedLeases leases_;
  Upkeep upkeep_;
  Hub hub_;
  Voyages voyages_;
  Committer committer_;
  /// Those of the batch that is being committed.
  std::vector<protocol::AgentOrder> start_orders_;
  /// What is left to do for requests that wait for a look at the machine, the port or another pool.
  std::map<controller::Caller, std::shared_ptr<Callback>> sequels_;
  /// Of the invitations that are being committed.
  std::map<controller::Caller, std::string> secrets_;
  /// No job may start between meeting the keeper and seeing what else is on the machine.
  bool awaits_look_ = false;
  bool turn_is_planned_ = false, is_stopping_ = false, stops_for_good_ = false;
  /// The history may be over its limit.
  bool is_untidy_ = true;
  /// When a frozen daemon next looks for room, and the pause that led to that.
  Time room_due_;
  Duration room_pause_{};

  /// Those that have yet to be made, and the files that commands are to take away.
  std::deque<Batch::Backup> backups_;
  std::map<controller::Caller, std::string> backup_files_;
  /// The store is making one, though its command may have gone.
  bool is_backing_up_ = false;
  /// Present once the pool has moved: how to become one of its nodes.
  std::optional<protocol::Join> departure_;
  std::unique_ptr<Joining> joining_;
  /// Whether that was our own idea, which gives way to an administrator's.
  bool is_following_ = false;
  bool has_joined_ = false;
  Timer follow_{loop_, [this] { follow_pool(); }};
  Duration follow_pause_{};
  std::string why_not_joined_;
};

}  // namespace roost::daemon
