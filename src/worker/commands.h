#pragma once

#include <span>
#include <string>

namespace roost::worker {

/// Runs roost-worker with these arguments, and returns its exit status:
///
///     logs LOCKFILE HOME                            writes event logs for the daemon on descriptor 0
///     answer                                        serves the call that comes on descriptor 0
///     stage-in PLANFILE                             fills a run's scratch folder
///     stage-out PLANFILE exit=N|signal=N|stopped    brings the run's files back
///     remind PID START_TICKS NICENESS               renices a process, and shows it descriptor 0
///
/// Staging prints the bytes that it moved, and on another node than the submit host how far the run is apart.
/// Or it prints why it failed, and returns the errno.
int run_command(std::span<const std::string> arguments);

}  // namespace roost::worker
