#pragma once

#include <csignal>

// What the controller, the keeper and the terminal server agree on. The server is an interactive job's
// program, with the job's own as its child. Beside any other job's program it is started on demand.
namespace roost::launch {

/// With no arguments it serves beside a program. With `IDLE_MS PROGRAM ARGUMENT...` it is one.
inline constexpr const char* terminal_server = "roost-terminal";

/// Editors, notebooks and monitors such as `watch nvidia-smi` use less while nobody needs them.
inline constexpr double least_busy_cores = 0.1;

/// How Control::NOT_IDLE reaches it.
inline constexpr int not_idle_signal = SIGURG;

/// It dies as its child has, so the job has that one's outcome. Only these two signals are its own word.
inline constexpr int died_unattended = 61, died_idle = 62;

}  // namespace roost::launch
