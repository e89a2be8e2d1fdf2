#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_version
int show_version(std::span<const std::string_view> arguments);

}  // namespace roost::condor
