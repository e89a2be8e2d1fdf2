#pragma once

#include <string>

#include "config/address.h"

// What this machine knows of how others can reach it.
namespace roost::client {

/// Its host name, unless that is one of the names that Debian ties to loopback; then its main address. It may
/// wait for a name server.
std::string own_host_for_others();

/// A TCP port that nothing here listens on. It is below those that the kernel hands out for a moment, so it
/// is likely to be free after a restart too.
std::uint16_t free_port();

/// Whether a controller that listens there is out of every other machine's reach.
bool is_loopback(const config::Address& address);

}  // namespace roost::client
