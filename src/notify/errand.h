#pragma once

#include <sys/types.h>

#include <map>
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
};

/// Throws std::runtime_error, with the end of what it printed, unless it exits with 0 within a minute. After
/// that its process group is killed.
void run(const Errand& errand);

}  // namespace roost::notify
