#pragma once

#include <string>

#include "ranks/surroundings.h"

namespace roost::ranks {

/// Replaces this process with a shell that runs the command. Throws if it cannot.
[[noreturn]] void become_shell(const std::string& command, Surroundings surroundings);

}  // namespace roost::ranks
