#pragma once

#include "cli/arguments.h"

namespace roost::web {

/// `roost web`. It throws if it cannot start, and otherwise ends the process when it is told to stop.
int serve(const cli::Arguments& arguments);

}  // namespace roost::web
