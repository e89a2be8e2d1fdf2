#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "keeper/family.h"
#include "os/file.h"

namespace roost::keeper {

/// Keeps a census up to date while no process comes or goes, at a fraction of the cost of a new one. Most of
/// that goes on finding files in /proc, so it holds them open.
class CensusCache {
 public:
  /// Null if a new one must be taken.
  const Family::Census* glance();
  const Family::Census& remember(Family::Census census);

 private:
  struct Member {
    os::File status, children;
  };

  Family::Census census_;
  std::vector<Member> members_;
  os::File own_children_, load_;
  std::int64_t latest_pid_ = 0;
};

}  // namespace roost::keeper
