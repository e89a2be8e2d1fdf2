#pragma once

#include <span>
#include <string>

namespace roost::ranks {

/// roost-rsh. Returns the command's exit status, or as ssh does, 255 for trouble of its own.
int run_remote_shell(std::span<const std::string> arguments);

}  // namespace roost::ranks
