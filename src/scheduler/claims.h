#pragma once

#include <vector>

#include "scheduler/needs.h"

namespace roost::scheduler {

/// The caps that the job counts against: concurrency limits, and those of its set, its owner and its queue.
/// A gang is one job, and has the resources and the concurrency limits of all its ranks.
std::vector<Claim> read_claims(const Needs& needs, const Site& site);

/// What the policy says of this user, with the defaults filled in.
protocol::Share share_of(std::string_view user, const protocol::Policy& policy);

}  // namespace roost::scheduler
