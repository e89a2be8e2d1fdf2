#pragma once

#include "call/call.h"
#include "os/file.h"

namespace roost::ranks {

class Hello;

/// Passes a SHELL call on to the run that it is for, so that the command runs as one of that run's processes.
void answer(call::Incoming incoming);

/// Gives a line to the run on this machine that the Hello names. It waits while that run stages in.
void hand_over(const os::File& line, const Hello& hello);

}  // namespace roost::ranks
