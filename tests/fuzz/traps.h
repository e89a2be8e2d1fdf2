#pragma once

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

}  // namespace roost::fuzz
