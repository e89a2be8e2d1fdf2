#pragma once

#include <string>

#include "config/address.h"
#include "os/file.h"

namespace roost::web {

/// If the port is in use, it tries so many of those that follow. Throws, with a message for the user, if it
/// cannot listen.
os::File listen_on(const config::Address& address, int spare_ports);

/// A socket's own end, in numbers. An IPv4 address that came through an IPv6 socket is given as IPv4.
config::Address local_address(int socket);

}  // namespace roost::web
