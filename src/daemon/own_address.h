#pragma once

#include <string>
#include <vector>

#include "config/address.h"
#include "protocol/job.pb.h"

namespace roost::daemon {

/// Where other machines reach one that listens there. For a wildcard that is an address of the interface with
/// the default route, and not the host's name, which they may not know.
config::Address dialable(config::Address listen);

/// That, and for a wildcard the other interfaces' addresses and the host's name: a cluster's nodes may reach
/// this machine only on an inner network. Loopback comes last, for a node that is this machine.
std::vector<std::string> all_dialable(const config::Address& listen);

/// Takes the value of LISTEN.
protocol::Node with_address(protocol::Node node, const std::string& listen);

bool is_loopback(const std::string& address);

}  // namespace roost::daemon
