#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_reconfig
int reconfigure(std::span<const std::string_view> arguments);

}  // namespace roost::condor
