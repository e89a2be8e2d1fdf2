#pragma once

#include <optional>
#include <stdexcept>

#include "config/home.h"
#include "os/file.h"
#include "os/frames.h"
#include "protocol/client.pb.h"

namespace roost::client {

/// Thrown when `roost stop` ends the pool under a call.
struct PoolStopped : std::runtime_error {
  PoolStopped() : std::runtime_error{"the pool was stopped"} {}
};

/// The way to the daemon. The first call starts it if need be, and a call that a crash cuts off is made
/// again.
class Pool {
 public:
  explicit Pool(Home home = Home::locate()) : home_{std::move(home)} {}

  const Home& home() const { return home_; }

  /// Throws std::runtime_error with the daemon's message if it refuses.
  protocol::Reply call(const protocol::Request& request);

  protocol::PoolInfo describe();
  protocol::Sets list_sets(const protocol::ListSets& request);
  protocol::Acted act(const protocol::Act& request);
  /// Counts of the selected jobs that are not finished.
  protocol::Counts watch(const protocol::Watch& request);
  /// Why the first waiting job of each range waits. Only `in_full` gives holders, times and remedies.
  protocol::Explanations explain(const protocol::Selection& jobs, bool in_full);

  /// Whether a daemon answers now. Starts none.
  bool is_running();

  /// After a call: becomes readable when the daemon stops or dies, for those who wait in poll() on other
  /// things.
  int socket() const { return socket_.fd(); }
  /// Call when socket() is readable. Starts the daemon again if it crashed; throws PoolStopped if it was
  /// stopped.
  void revive();

 private:
  void connect();
  void match_our_limits();

  Home home_;
  os::File socket_;
  os::FrameReader reader_;
};

struct Stopped {
  bool was_running = false;
  std::size_t jobs_left_running = 0;
};

/// Ends the pool's daemons and waits until they have gone. Running jobs carry on, and the next daemon
/// collects their results.
Stopped stop_pool(const Home& home);

}  // namespace roost::client
