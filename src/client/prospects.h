#pragma once

#include <string>
#include <string_view>

#include "protocol/client.pb.h"

// What its owner's outlets hold out to a waiting job. The words have the cluster's text in them, so make them
// printable.
namespace roost::client {

/// Null unless the pool has it.
const protocol::Outlet* outlet_of(const protocol::Explanation::Prospect& prospect,
                                  const protocol::PoolInfo& pool);

/// Of the outlet of that name, which would take the job: "one is pending as Slurm job 12 (Resources)".
std::string next_allocation_phrase(std::string_view outlet, const protocol::Explanation& why,
                                   const protocol::PoolInfo& pool);

/// Why the outlet would not take the job, or how its next allocation stands.
std::string prospect_phrase(const protocol::Explanation::Prospect& prospect, const protocol::Explanation& why,
                            const protocol::PoolInfo& pool);

/// The first that would take the job if it opted in, or null.
const protocol::Explanation::Prospect* willing_prospect(const protocol::Explanation& why);

}  // namespace roost::client
