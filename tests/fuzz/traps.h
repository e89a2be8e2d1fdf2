#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "os/file.h"

// Each of these changes what some calls of this thread's do, for as long as it lives.
namespace roost::fuzz {

/// A sleep or a poll() throws std::runtime_error.
class NoWaiting {
 public:
  NoWaiting();
  NoWaiting(const NoWaiting&) = delete;
  ~NoWaiting();
};

/// Where poll() or the event loop would wait, it calls `step` instead, and waits only if that returns false.
/// So a program's own loop gets its input a piece at a time, with no second thread. A sleep throws.
class WhenIdle {
 public:
  explicit WhenIdle(std::function<bool()> step);
  WhenIdle(const WhenIdle&) = delete;
  ~WhenIdle();
};

/// fork() starts nothing, and returns an id that no process can have. Otherwise the jail makes it fail.
class PretendedForks {
 public:
  PretendedForks();
  PretendedForks(const PretendedForks&) = delete;
  ~PretendedForks();
};

/// os::spawn_detached() starts nothing, and hands the program's standard input to whoever plays its part.
class PretendedPrograms {
 public:
  using Play = std::function<void(const std::vector<std::string>& command, os::File input)>;

  explicit PretendedPrograms(Play play);
  PretendedPrograms(const PretendedPrograms&) = delete;
  ~PretendedPrograms();
};

/// os::connect_to() returns what `connect` does, for a client that would block at once.
class PretendedServer {
 public:
  explicit PretendedServer(std::function<os::File()> connect);
  PretendedServer(const PretendedServer&) = delete;
  ~PretendedServer();
};

/// os::peer_user() names this user. The jail has only one real one.
class PretendedPeer {
 public:
  explicit PretendedPeer(uid_t user);
  PretendedPeer(const PretendedPeer&) = delete;
  ~PretendedPeer();
};

/// geteuid() returns 0, and chown() succeeds and changes nothing.
class PretendedRoot {
 public:
  PretendedRoot();
  PretendedRoot(const PretendedRoot&) = delete;
  ~PretendedRoot();
};

/// std::chrono's clocks can be put forward, so that timers come due.
class PretendedTime {
 public:
  PretendedTime() = default;
  PretendedTime(const PretendedTime&) = delete;
  ~PretendedTime();

  /// By 20 s in all, since libFuzzer times an input by the same clocks.
  void skip(std::chrono::seconds time);
};

}  // namespace roost::fuzz
