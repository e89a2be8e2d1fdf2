#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_status
int list_slots(std::span<const std::string_view> arguments);

}  // namespace roost::condor
