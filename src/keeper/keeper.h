#pragma once

#include <string>

#include "os/file.h"

// The keeper starts runs for the agent, under forked supervisors, and reports on them. It serves one agent at
// a time, whichever last connected to its socket, and returns on SIGTERM.
namespace roost::keeper {

struct Places {
  std::string lock, socket, runs, home, cgroup;
};

/// For a personal pool. Its first agent is at the other end of `agent`, and SIGUSR1 asks it to start the
/// daemon. It also returns when there is no agent and none of its supervisors is left.
void keep(const Places& places, os::File agent);

/// For the system pool, as root. Only the daemon's account is heard, and each run and worker is its user's.
void keep_shared();

}  // namespace roost::keeper
