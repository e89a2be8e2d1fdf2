#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace roost::notify {

using Variables = std::map<std::string, std::string>;

/// A program to run, with no shell.
struct Errand {
  /// A first word without a slash is looked for in the PATH of `variables`.
  std::vector<std::string> words;
  std::string input;
  Variables variables;
  /// If it cannot be entered, the program starts in the root folder.
  std::string directory = "/";
  mode_t umask = 077;
  std::chrono::seconds time_limit{60};
};

/// The errand was not done, and may go better later.
struct TemporaryFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws std::runtime_error, with the end of what it printed, unless it exits with 0 in time. After that its
/// process group is killed. The error is a TemporaryFailure if it exits with EX_TEMPFAIL, or if the machine
/// is too short of processes or space to start it.
void run(const Errand& errand);

}  // namespace roost::notify
