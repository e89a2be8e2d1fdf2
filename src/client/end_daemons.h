#pragma once

#include "config/home.h"

namespace roost::client {

/// Sends the daemon this signal, ends the keeper, and waits until they and the worker have gone. The caller
/// holds the start lock. Returns whether a daemon was running.
bool end_daemons(const Home& home, int signal);

}  // namespace roost::client
