#pragma once

#include <string_view>

namespace roost {

std::string_view version();

/// The HTCondor release whose languages and commands roost follows.
inline constexpr std::string_view condor_version = "25.7.2";

}  // namespace roost
