#pragma once

#include "dialects/posix/command.h"

namespace roost::torque {

std::span<const posix::Program> programs();

}  // namespace roost::torque
