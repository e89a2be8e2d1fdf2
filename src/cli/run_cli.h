#pragma once

#include <span>
#include <string_view>

#include "cli/command.h"

namespace roost::cli {

/// Runs `roost ARGUMENTS...` and returns its exit status. What it throws is a message for the user.
int run(std::span<const std::string_view> arguments);

/// The `main` of a program to which a command hands over.
int take_over(const Command& command, int (*carry_out)(const Arguments&), std::span<char*> argv);

}  // namespace roost::cli
