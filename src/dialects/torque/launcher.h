#pragma once

#include <string>
#include <vector>

#include "dialects/torque/options.h"
#include "dialects/torque/surroundings.h"

namespace roost::torque {

/// The words before a script's path that run it as Torque would: from a login shell, between its prologue,
/// stage-in, stage-out and epilogue.
std::vector<std::string> launcher(const posix::Script& script, const Options& options, const Booking& booking,
                                  const Folders& folders);

}  // namespace roost::torque
