#pragma once

#include "dialects/posix/command.h"

namespace roost::gridengine {

std::span<const posix::Program> programs();

}  // namespace roost::gridengine
