#pragma once

#include <string>

#include "config/address.h"

// What this machine knows of how others can reach it. Either may wait for a name server.
namespace roost::client {

/// Its host name, unless that is one of the names that Debian ties to loopback; then its main address.
std::string own_host_for_others();

/// Whether the host means, here, no address but loopback.
bool is_loopback(const config::Address& address);

}  // namespace roost::client
