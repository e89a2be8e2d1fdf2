#pragma once

#include "launch/launch.pb.h"

namespace roost::launch {

/// This process's umask, niceness and resource limits.
ProcessState capture_process_state();

/// Makes them this process's, as far as it has the right to: a hard limit or a priority that it cannot reach
/// is approached instead.
void apply_process_state(const ProcessState& state);

}  // namespace roost::launch
