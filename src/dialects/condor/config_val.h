#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_config_val. Takes the arguments after the program's name, and returns the exit status.
int config_val(std::span<const std::string_view> arguments);

}  // namespace roost::condor
