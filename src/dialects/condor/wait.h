#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_wait
int wait_for_log(std::span<const std::string_view> arguments);

}  // namespace roost::condor
