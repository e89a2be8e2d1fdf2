#pragma once

#include <optional>

#include "scheduler/match.h"
#include "scheduler/run_times.h"

// What an allocation on another cluster asks of a job, beyond what any node does.
namespace roost::scheduler {

/// Whether the slot is the lab's, or the job's owner's while the job may overflow.
bool is_open_to(const Needs& needs, const Site& site, std::size_t slot);

/// Whether the job is the tenant's, may overflow, and is not sure to outlast the allocation.
std::optional<Refusal> match_tenancy(const Needs& needs, const protocol::Tenancy& tenancy, Time now);

/// Whether, by what its like has taken, the job had better wait for an allocation with more time left.
std::optional<Refusal> match_likely_time(const Needs& needs, const Estimate& estimate,
                                         const protocol::Tenancy& tenancy, Time now);

}  // namespace roost::scheduler
