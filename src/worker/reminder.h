#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string_view>

namespace roost::worker {

/// Makes all threads of a process at least this nice, and writes the line, if there is one, on its terminal.
/// Does nothing unless the process is still the one meant, and is our user's.
void remind(pid_t pid, std::uint64_t start_ticks, int niceness, std::string_view line);

}  // namespace roost::worker
