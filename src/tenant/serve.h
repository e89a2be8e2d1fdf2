#pragma once

#include <string>

#include "config/home.h"
#include "protocol/voyage.pb.h"

namespace roost::tenant {

/// Makes the empty home a node of the ticket's pool, with what the cluster has granted, and serves it until
/// the allocation is over. Returns why that is, or throws. Standard input is the socket to roost-pilot, which
/// ends whatever is left.
std::string serve(const Home& home, const protocol::Ticket& ticket);

}  // namespace roost::tenant
