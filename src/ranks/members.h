#pragma once

#include <string>
#include <vector>

#include "ranks/session.pb.h"

// The gang, as its first run knows it.
namespace roost::ranks {

/// Throws unless this process is of such a run.
Roster read_roster();

/// By its alias, its node's name with or without a domain, or its address. Throws for a host outside the
/// gang.
const Roster::Member& member_called(const Roster& roster, const std::string& host);

/// MPICH tells its daemon to connect to the first node by a name, which need not resolve for the member.
void give_address_for_name(std::vector<std::string>& words, const Roster& roster,
                           const Roster::Member& member);

}  // namespace roost::ranks
