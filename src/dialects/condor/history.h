#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_history
int list_history(std::span<const std::string_view> arguments);

}  // namespace roost::condor
