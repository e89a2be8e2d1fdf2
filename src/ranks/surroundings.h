#pragma once

#include <map>
#include <string>

#include "ranks/session.pb.h"

// A command runs in its caller's folder and environment, but for what is each node's own.
namespace roost::ranks {

using Variables = std::map<std::string, std::string>;

Variables own_variables();

/// On the caller's side.
Command command_from_here(std::string text);

struct Surroundings {
  std::string folder;
  Variables variables;
};
/// On the other side, for a run whose environment is `own`.
Surroundings surroundings_for(const Command& command, const Variables& own);

/// Empty if it is not set.
std::string value_of(const Variables& variables, const std::string& name);

inline constexpr const char* scratch_variable = "_CONDOR_SCRATCH_DIR";

}  // namespace roost::ranks
