#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_submit. The arguments exclude the program's name; the result is the exit status.
int submit(std::span<const std::string_view> arguments);

}  // namespace roost::condor
