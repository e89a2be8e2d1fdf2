#pragma once

#include "cli/arguments.h"

namespace roost::simulator {

/// Does what `roost simulate` is asked, and returns the exit status. The flags are in cli/simulate.cpp.
int simulate(const cli::Arguments& arguments);

}  // namespace roost::simulator
