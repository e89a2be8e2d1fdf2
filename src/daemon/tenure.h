#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/roster.h"
#include "config/home.h"
#include "daemon/configured.h"
#include "daemon/deletion_watch.h"
#include "loop/loop.h"

// What roostd does alike as a pool's controller and as a node of another machine's pool.
namespace roost::daemon {

/// This machine and its settings, as a daemon finds them.
struct Premises {
  /// The socket to roost-watch, and what that has found.
  os::File watcher;
  agent::Roster roster;
  Configured configured;
};

/// Being the one daemon of a home. It lasts through a change of role, so no other can slip in between.
class Tenure {
 public:
  /// Nothing if another daemon serves the home.
  static std::optional<Tenure> take(const Home& home);

  const Home& home() const { return home_; }
  /// For the errors of the programs that we start.
  int journal() const;

  /// Throws if roost.conf is broken. Whoever started a personal pool gets its warnings on standard error.
  Premises survey() const;
  /// For when commands can connect. In a personal pool, standard error is roostd.log from then on.
  void announce(const std::string& warnings);

 private:
  Tenure(const Home& home, os::File lock);

  const Home& home_;
  os::File lock_, journal_;
  bool is_announced_ = false;
};

/// Passes on what the world asks of a daemon without a command: by a signal, or by deleting its files.
class Reins {
 public:
  struct Callbacks {
    /// Unless it is for good, the commands that were waiting should look for another daemon.
    std::function<void(bool for_good)> stop;
    Callback reconfigure;
  };
  Reins(Loop& loop, const Home& home, Callbacks callbacks);

  /// Once there is one. A cleaner of temporary files may take it, and then no command could reach us.
  void watch_socket();
  bool have_stopped_it() const { return have_stopped_it_; }

 private:
  void obey(int signal);
  void stop(bool for_good);

  Loop& loop_;
  const Home& home_;
  Callbacks callbacks_;
  DeletionWatch home_watch_;
  std::optional<DeletionWatch> socket_watch_;
  bool have_stopped_it_ = false;
};

/// What comes after a daemon's loop.
enum class Sequel { exit, start_anew };

}  // namespace roost::daemon
