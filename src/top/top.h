#pragma once

#include "cli/arguments.h"

namespace roost::top {

/// Carries out `roost top`, and returns its exit status. A thread may be left in a call to the daemon.
int run(const cli::Arguments& arguments);

}  // namespace roost::top
