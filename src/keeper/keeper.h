#pragma once

#include <string>

#include "os/file.h"

namespace roost::keeper {

struct Places {
  std::string lock, socket, runs, home;
};

/// Starts runs for the agent, under forked supervisors, and reports on them. SIGUSR1 asks it to start the
/// daemon. It serves one agent at a time: first the one at the other end of `agent`, then whichever connects
/// to the socket. It returns on SIGTERM, or when there is no agent and none of its supervisors is left.
void keep(const Places& places, os::File agent);

}  // namespace roost::keeper
