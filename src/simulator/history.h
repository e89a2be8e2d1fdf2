#pragma once

#include "client/pool.h"
#include "simulator/replay.h"

namespace roost::simulator {

/// The finished jobs of a real pool, as they were before they ran. `simulated` is where they are to be
/// replayed, which decides what differences between them matter.
Workload read_history(client::Pool& real, const Pool& simulated);

}  // namespace roost::simulator
