#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <string_view>

// Torque and Grid Engine both descend from POSIX's batch utilities. This folder has what they still share.
namespace roost::posix {

/// Takes the arguments after the program's name, and returns the exit status. It may throw std::exception,
/// which the caller prints before it exits with 1.
using Command = int (*)(std::span<const std::string_view> arguments);

struct Program {
  std::string_view name;
  Command run;
};

/// Null if there is none of this name.
inline Command find_command(std::span<const Program> programs, std::string_view name) {
  const auto program = std::ranges::find(programs, name, &Program::name);
  return program == programs.end() ? nullptr : program->run;
}

/// Whose `qsub` and `qstat` are. A plain `qstat` carries no clue, so nothing is ever guessed.
inline bool speaks_grid_engine() {
  const char* root = std::getenv("SGE_ROOT");
  return root != nullptr && *root != '\0';
}

}  // namespace roost::posix
