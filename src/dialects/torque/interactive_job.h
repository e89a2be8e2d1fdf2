#pragma once

#include <span>
#include <string>

#include "client/pool.h"
#include "dialects/torque/options.h"

// `qsub -I`.
namespace roost::torque {

/// The script that the operands name, or with -x one that runs them as a command. It reads no input.
posix::Script interactive_script(std::span<const std::string> operands, bool runs_command);

/// Once the script's directives have been read. Without -x, a shell takes its place.
void make_interactive(Options& options, posix::Script& script);

/// Waits for the job, and joins this terminal to it. Returns the exit status.
int attend(client::Pool& pool, SetId set, const std::string& id, const Options& options);

}  // namespace roost::torque
