#include "dialects/torque/commands.h"

namespace roost::torque {

std::span<const posix::Program> programs() { return {}; }

}  // namespace roost::torque
