#pragma once

#include <set>
#include <string>
#include <utility>

#include "client/suspect.h"

namespace roost::client {

/// Of the files that jobs write and run. It remembers those of earlier jobs.
class FilePitfalls {
 public:
  explicit FilePitfalls(const submit::Reading& reading);

  void check_overwriting(const Suspect& job);
  void check_env_line(const Suspect& job);

 private:
  std::set<std::string> submit_files_, logs_, outputs_;
  /// Programs with their PATH.
  std::set<std::pair<std::string, std::string>> scripts_;
};

/// Arguments and variables that the kernel would not hand to the program.
void check_lengths(const Suspect& job);

}  // namespace roost::client
