#pragma once

#include <span>
#include <string>

namespace roost::terminal {

/// The program of launch/terminal.h. It runs within a run and as its owner, so whatever it starts has the
/// job's limits, environment and folder, counts as the job's use, and ends with the job. It needs no daemon.
int serve(std::span<const std::string> arguments);

}  // namespace roost::terminal
