#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_userprio
int list_priorities(std::span<const std::string_view> arguments);

}  // namespace roost::condor
