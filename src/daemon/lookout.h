#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/reminders.h"
#include "agent/roster.h"
#include "daemon/configured.h"
#include "daemon/watch_link.h"
#include "protocol/agent.pb.h"
#include "protocol/client.pb.h"

namespace roost::daemon {

/// Decides when this machine is looked at: often while there are jobs, rarely otherwise, and before a request
/// that an old sighting would mislead.
class Lookout {
 public:
  struct Parts {
    Loop& loop;
    const Home& home;
    int journal;
    /// The socket to roost-watch, and what that has found.
    os::File watcher;
    agent::Roster roster;
    std::function<void(const protocol::Sighting&)> on_sighting;
  };
  /// `on_new_cards` should describe the node anew, from roster(), and call configure().
  Lookout(Parts parts, Callback on_new_cards, const Configured& configured);

  const agent::Roster& roster() const { return roster_; }
  void configure(const Configured& configured, agent::Roster roster);

  /// Nothing is looked at before the keeper has listed the runs, whose processes would pass for outsiders.
  void note_runs(const protocol::AgentReport& report, pid_t keeper);
  void set_busy(bool is_busy);

  /// How long the request should wait for a look, if at all.
  std::optional<Duration> patience_for(const protocol::Request& request);
  /// Calls back after a look that begins from now on. If patience runs out first, GPU starts pause until
  /// then.
  void after_look(Callback callback, Duration patience = brief);

 private:
  static constexpr Duration brief{300};

  struct Waiter {
    Callback callback;
    Time deadline;
    bool is_covered = false;
  };

  Duration busy_pace() const;
  Duration pace() const;
  void want_look();
  void plan();
  void look();
  void take_report(watch::Report report);
  void take_sighting(watch::Report report);
  std::string gpu_trouble() const;
  void announce(std::string trouble);
  void pause_gpu_starts();
  std::optional<Time> first_deadline() const;
  void lose_patience();
  void release(const std::function<bool(const Waiter&)>& is_due);

  const Home& home_;
  int journal_;
  agent::Roster roster_;
  std::function<void(const protocol::Sighting&)> on_sighting_;
  Callback on_new_cards_;
  config::OutsiderRules rules_;
  std::string scratch_root_;
  /// The real ones that the node offers.
  std::vector<protocol::Card> cards_;
  bool declares_cards_ = false;
  double threads_ = 0;
  agent::Reminders reminders_;

  /// What the next will say.
  watch::Look order_;
  protocol::Sighting latest_;
  std::string noted_trouble_;
  bool knows_runs_ = false, is_busy_ = false, is_wanted_ = false, is_outdated_ = false, has_watcher_ = true;
  /// Looks out of turn wait for the second.
  Time asked_at_, rested_at_;
  std::vector<Waiter> waiters_;
  Timer next_look_, impatience_;
  WatchLink link_;
};

}  // namespace roost::daemon
