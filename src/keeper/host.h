#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "keeper/cgroup.h"

namespace roost::keeper {

/// What the keeper and all of its supervisors have in common.
struct Host {
  std::string boot_id;
  CgroupTree cgroups;
  /// In a shared install, where we are root and runs are their users'.
  std::optional<uid_t> daemon;
  /// Otherwise they are our own account's, and this is its home folder.
  std::string home;
};

}  // namespace roost::keeper
