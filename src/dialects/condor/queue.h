#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_q
int list_queue(std::span<const std::string_view> arguments);

}  // namespace roost::condor
