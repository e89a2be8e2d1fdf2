#pragma once

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "config/home.h"
#include "os/file.h"
#include "os/frames.h"
#include "protocol/client.pb.h"

namespace roost::client {

inline constexpr std::string_view start_system_pool = "sudo systemctl start roost-keeper roost";

/// Thrown when `roost stop` ends a personal pool under a call, and when the system pool does not answer.
struct PoolStopped : std::runtime_error {
  explicit PoolStopped(const Home& home);
};

/// Thrown on a node when the controller has been out of reach for longer than the call may wait.
struct ControllerAway : std::runtime_error {
  explicit ControllerAway(const std::string& why);
};

/// Whom the daemon takes us for.
struct Caller {
  /// Empty in a personal pool, where every job is ours.
  std::string name;
  bool is_administrator = true;

  bool owns(const protocol::SetInfo& set) const { return name.empty() || name == set.owner(); }
  bool speaks_for(const protocol::SetInfo& set) const { return is_administrator || owns(set); }
};

/// The way to the daemon. A call that a crash or a restart cuts off is made again. The first call starts a
/// personal pool if need be; the system pool is systemd's to start, and is only waited for. So is
/// the controller, on a node.
class Pool {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Pool(Home home = Home::locate()) : home_{std::move(home)} {}

  const Home& home() const { return home_; }

  /// Throws std::runtime_error with the daemon's message if it refuses.
  protocol::Reply call(const protocol::Request& request);

  protocol::PoolInfo describe();
  /// As describe(), after a fresh look at the cards and at what runs outside the queue. That takes a moment.
  protocol::PoolInfo look();
  /// What this machine's own daemon knows. On a node that is the node alone, and needs no controller.
  protocol::PoolInfo describe_node();
  const Caller& caller();
  protocol::Sets list_sets(const protocol::ListSets& request);
  /// The sets in the queue. No owner is everyone.
  protocol::Sets queued_sets(const std::string& owner = {});
  protocol::Acted act(const protocol::Act& request);
  /// Counts of the selected jobs that are not finished.
  protocol::Counts watch(const protocol::Watch& request);
  /// Why the first waiting job of each range waits. Only `in_full` gives holders, times and remedies.
  protocol::Explanations explain(const protocol::Selection& jobs, bool in_full);

  /// Whether a daemon answers now. Starts none.
  bool is_running();

  /// For commands that wait: no outage of a controller elsewhere fails a call before this time, nor one of
  /// the system pool once that has answered.
  void outlast_outages(Clock::time_point until = Clock::time_point::max()) { outlasts_until_ = until; }

  /// For views that stay open: no call starts the pool, waits out an outage or prints anything. It throws
  /// PoolStopped or ControllerAway, and the next call tries again.
  void only_watch() { only_watches_ = true; }
  /// For what is shown to strangers: caller() then owns no job, so nothing is read from an owner's files.
  void pose_as_anyone() { caller_ = {.name = "(anyone)", .is_administrator = false}; }

  /// After a call: becomes readable when the daemon stops or dies, for those who wait in poll() on other
  /// things.
  int socket() const { return socket_.fd(); }
  /// Call when socket() is readable. Starts a personal pool's daemon again if it crashed; otherwise
  /// throws PoolStopped.
  void revive();

 private:
  protocol::PoolInfo ask_for_pool(const protocol::Request& request);
  void connect();
  void await_system_pool();
  bool try_system_pool();
  void match_our_limits();
  /// Returns nothing, and drops the connection, if the daemon has gone.
  std::optional<protocol::Reply> exchange(const std::string& request);
  std::optional<protocol::Reply> exchange_once(const std::string& request);

  Home home_;
  os::File socket_;
  os::FrameReader reader_;
  std::optional<Caller> caller_;
  std::optional<Clock::time_point> outlasts_until_;
  bool only_watches_ = false;
  bool was_reached_ = false, has_told_of_outage_ = false;
  /// Whether any call has had its answer, and whether the last may have been carried out without one.
  bool was_served_ = false, was_cut_off_ = false;
};

struct Stopped {
  bool was_running = false;
  std::size_t jobs_left_running = 0;
};

/// Ends a personal pool's daemons and waits until they have gone. Running jobs carry on, and the next daemon
/// collects their results. Throws for the system pool.
Stopped stop_pool(const Home& home);

}  // namespace roost::client
