#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_tail
int tail_output(std::span<const std::string_view> arguments);

}  // namespace roost::condor
