#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "controller/controller.h"
#include "daemon/agents.h"
#include "daemon/clients.h"
#include "daemon/entrance.h"
#include "daemon/log_links.h"
#include "daemon/switchboard.h"

namespace roost::daemon {

/// The controller's side of the cluster: finds out whether a pipe is a member's, and takes it where it
/// belongs.
class Hub {
 public:
  struct Parts {
    Loop& loop;
    const Home& home;
    int journal;
    /// Both change when the controller is replaced.
    const controller::Options& options;
    std::optional<controller::Controller>& controller;
    /// This machine.
    const protocol::Node& node;
    Clients& clients;
    LogLinks& logs;
    /// The controller has been told something.
    Callback on_work;
  };
  explicit Hub(Parts parts);

  /// Takes the value of LISTEN, and the policy as it now is.
  void open(const std::string& listen);
  /// Hears no more reports, and takes no more commands or calls. Event logs can still be finished.
  void close();
  Entrance& entrance() { return entrance_; }
  Agents& agents() { return agents_; }

  /// For a controller that has taken another's place.
  void start_over();
  /// From now on, every node is sent there.
  void redirect_to(const std::string& address);

  /// For a writer of the outbox: see controller::log_writer.
  bool can_write_logs(const std::string& writer) const;
  os::File start_log_worker(const std::string& writer);

  /// Returns false if the answer is not to an enrolment.
  bool answer(const controller::Answer& answer);
  /// Ends all that a node has open, once it has been removed or declared dead.
  void give_up(const std::string& node);

 private:
  controller::Controller& controller() const;
  bool is_frozen() const { return !parts_.options.trouble.empty(); }
  const protocol::Member* member_at(const protocol::Peer& peer) const;
  bool writes_own_logs(const std::string& node) const;

  void take_pipe(Pipe pipe);
  void redirect(const Pipe& pipe) const;
  void enrol(Pipe pipe);
  void take_contact(const std::string& node, const protocol::Contact& contact);
  void take_report(protocol::AgentReport& report);
  void let_go(const std::string& node);
  void lose(const std::string& node);
  protocol::Brief brief_for(const controller::Asker& asker, const protocol::Call& call);

  Parts parts_;
  bool is_open_ = false;
  std::string next_address_;
  /// Their callers count down from the top, and those of commands up.
  std::map<controller::Caller, Pipe> enrolments_;
  std::uint64_t last_enrolment_ = 0;
  Switchboard switchboard_;
  Agents agents_;
  Entrance entrance_;
};

}  // namespace roost::daemon
