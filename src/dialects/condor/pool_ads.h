#pragma once

#include <vector>

#include "classad/ad.h"
#include "client/pool.h"

// The ads that condor_status lists.
namespace roost::condor {

/// Whether a node is in contact with the controller.
enum class Presence { present, absent };

/// Each machine's partitionable slot, which also sums up its children, and a slot for each running job.
std::vector<classad::Ad> slot_ads(client::Pool& daemon, const protocol::PoolInfo& pool, Presence wanted);

classad::Ad scheduler_ad(const protocol::PoolInfo& pool);

/// One for each user who has jobs in the queue.
std::vector<classad::Ad> submitter_ads(client::Pool& daemon, const protocol::PoolInfo& pool);

}  // namespace roost::condor
