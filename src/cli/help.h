#pragma once

#include "cli/command.h"

namespace roost::cli {

void print_help(const Command& command);

}  // namespace roost::cli
