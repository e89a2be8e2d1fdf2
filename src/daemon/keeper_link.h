#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "agent/precedents.h"
#include "config/home.h"
#include "daemon/channel.h"
#include "protocol/agent.pb.h"

namespace roost::daemon {

/// This machine's agent: passes orders to the keeper and its reports back, and waits for a keeper when there
/// is none. A personal pool's it starts.
class KeeperLink {
 public:
  using OnReport = std::function<void(const protocol::AgentReport&)>;

  /// The keeper writes its errors to `journal`. The loop throws if one that we start keeps failing.
  KeeperLink(Loop& loop, const Home& home, protocol::Node node, int journal, OnReport on_report,
             Callback on_loss);

  const protocol::Node& node() const { return node_; }
  /// What we have learned of the machine stays.
  void set_node(protocol::Node node);

  bool is_greeted() const { return is_greeted_; }
  /// Goes up with each report that lists every run. The controller then gives again whatever orders still
  /// hold.
  std::uint64_t connection() const { return connection_; }
  /// Only in the system pool. A personal pool's keeper is known by its lock.
  pid_t pid() const { return pid_; }
  void send(protocol::AgentOrder order);
  /// It goes with the next that is sent, or at the next flush.
  void send_later(protocol::AgentOrder order);
  void flush();
  /// Reports a full disk now. Otherwise it takes a start that fails to show one.
  void look_for_full_disk();
  /// Has the keeper list every run again.
  void start_over();
  void close();

 private:
  void connect();
  os::File start_keeper();
  bool take_report(const std::string& frame);
  void reconnect();
  void note_full_disk(protocol::AgentReport& report);
  void blame_disk(protocol::AgentReport& report);
  void note_passing_failure(protocol::AgentReport& report);
  void look_at_disk();

  Loop& loop_;
  const Home& home_;
  protocol::Node node_;
  int journal_;
  OnReport on_report_;
  Callback on_loss_;
  std::string keeper_program_, worker_program_, cgroup_;

  agent::Precedents precedents_;
  std::optional<Channel> channel_;
  pid_t pid_ = 0;
  bool is_greeted_ = false;
  std::uint64_t connection_ = 0;
  int failures_in_a_row_ = 0;
  Timer retry_, disk_check_;
};

}  // namespace roost::daemon
