#include "dialects/gridengine/commands.h"

namespace roost::gridengine {

std::span<const posix::Program> programs() { return {}; }

}  // namespace roost::gridengine
