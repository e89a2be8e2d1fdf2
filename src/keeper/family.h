#pragma once

#include "launch/launch.pb.h"

// All the descendants of this process. It must be a subreaper, so that none can leave by a double fork.
namespace roost::keeper {

void signal_family(int signal);

/// Also stops the processes that are forked while it works.
void suspend_family();

/// Returns when none is left.
void kill_family();

/// Brings the CPU times, the peak of memory and the count of processes up to date.
void measure_family(launch::Usage& usage);

/// The same, once kill_family has returned.
void measure_ended_family(launch::Usage& usage);

}  // namespace roost::keeper
