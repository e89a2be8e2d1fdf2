#pragma once

#include <vector>

#include "cli/arguments.h"
#include "client/pool.h"
#include "submit/command_set.h"

// The flags with which `roost run` and `roost submit` say when and where jobs may start.
namespace roost::cli {

inline constexpr Flag after_flag{"after", "ID", "Start once these jobs have succeeded; may be repeated", 0,
                                 "afterok dependency depend depends-on hold-jid"};
inline constexpr Flag after_any_flag{"after-any", "ID", "Start once these jobs have ended, however they did",
                                     0, "afterany"};
inline constexpr Flag queue_flag{"queue", "NAME", "One of the pool's named queues", 'q', "partition"};
inline constexpr Flag nice_flag{"nice", "", "Take only what no other job wants", 0, "nice-user"};
inline constexpr Flag overflow_flag{"overflow", "", "May run on a cluster that `roost overflow` has added", 0,
                                    "want-overflow burst spill flock"};
inline constexpr Flag max_running_flag{"max-running", "N", "Run at most N of these jobs at once", 0,
                                       "max-materialize throttle parallel"};
inline constexpr Flag max_per_machine_flag{"max-per-machine", "N", "Run at most N of them on any one machine",
                                           0, "max-jobs-per-machine per-node"};

/// The submit commands that they stand for. Throws if they name a job that does not exist.
std::vector<submit::CommandSet::Command> scheduling_commands(const Arguments& arguments, client::Pool& pool);

}  // namespace roost::cli
