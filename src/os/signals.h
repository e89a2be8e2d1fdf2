#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <initializer_list>
#include <optional>

#include "os/file.h"

// Signals as something to poll.
namespace roost::os {

sigset_t signal_set(std::initializer_list<int> signals);

/// They stay pending until they are asked for. Children inherit that.
void block_signals(const sigset_t& signals);

/// Blocks them, and returns a file that is readable while one is pending.
File catch_signals(const sigset_t& signals);

/// From such a file. Does not block.
std::optional<signalfd_siginfo> next_signal(int fd);

}  // namespace roost::os
