#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// Takes the arguments after the program's name, and returns the exit status. It may throw std::exception,
/// which the caller prints before it exits with 1.
using Command = int (*)(std::span<const std::string_view> arguments);

/// Null if HTCondor has no such program, or roost does not stand in for it.
Command find_command(std::string_view program_name);

}  // namespace roost::condor
