#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "config/settings.h"
#include "watch/watch.pb.h"

namespace roost::agent {

/// What to do, as its owner, to a process that has outstayed the grace.
struct Reminder {
  std::string user;
  pid_t pid = 0;
  std::uint64_t start_ticks = 0;
  /// These are 0 and empty for nothing.
  std::int64_t niceness = 0;
  std::string line;
};

/// Sees that each process is told once, and reniced once.
class Reminders {
 public:
  /// Only a few at a time, since each takes a process.
  std::vector<Reminder> due(const watch::Report& report, const config::OutsiderRules& rules);

 private:
  /// Start ticks, by pid.
  std::map<pid_t, std::uint64_t> told_, reniced_;
};

}  // namespace roost::agent
