#pragma once

#include <string>

#include "classad/ad.h"
#include "protocol/client.pb.h"

namespace roost::condor {

/// What `condor_q -analyze` says of one job. `in_detail` adds the clauses of its Requirements, as
/// -better-analyze does.
std::string analyse(const classad::Ad& job, const protocol::PoolInfo& pool, bool in_detail);

}  // namespace roost::condor
