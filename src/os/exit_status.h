#pragma once

#include <sys/wait.h>

// How a shell tells in one number how a process has ended.
namespace roost::os {

/// The signal's number is added to this.
inline constexpr int killed_by_signal = 128;

/// Of what waitpid() gives for a process that has ended.
inline int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : killed_by_signal + WTERMSIG(wait_status);
}

}  // namespace roost::os
