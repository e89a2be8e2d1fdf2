#pragma once

#include <string_view>
#include <vector>

#include "config/configuration.h"

// Settings whose names the administrator completes, such as QUEUE_<name>.
namespace roost::config {

struct Member {
  /// Without a prefix such as `STARTD.`.
  std::string_view name;
  /// What stands in the place of `<name>`.
  std::string_view part;
  const macro::Definition* definition = nullptr;
};

/// Those that the files define, in order. HTCondor's own settings that only look like members are left out.
std::vector<Member> members(std::string_view family, const Configuration& configuration);

}  // namespace roost::config
