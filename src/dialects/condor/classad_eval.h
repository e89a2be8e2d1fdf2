#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// Evaluates the expressions among `arguments`, prints their values, and returns the exit status.
int classad_eval(std::span<const std::string_view> arguments);

}  // namespace roost::condor
