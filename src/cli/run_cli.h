#pragma once

#include <span>
#include <string_view>

namespace roost::cli {

/// Runs `roost ARGUMENTS...` and returns its exit status. What it throws is a message for the user.
int run(std::span<const std::string_view> arguments);

}  // namespace roost::cli
