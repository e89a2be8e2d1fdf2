#pragma once

#include <cstddef>

// Shares of the descriptors that the daemon may open, so that nobody can take them all.
namespace roost::daemon {

std::size_t most_commands_per_user();
/// A call may take two.
inline std::size_t most_calls_per_user() { return most_commands_per_user() / 2; }
inline std::size_t most_pipes_per_node() { return most_commands_per_user() * 2; }

}  // namespace roost::daemon
