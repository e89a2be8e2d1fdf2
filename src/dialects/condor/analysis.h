#pragma once

#include <string>

#include "classad/ad.h"
#include "client/pool.h"

namespace roost::condor {

/// What `condor_q -analyze` says of one job. `in_detail` adds the clauses of its Requirements, as
/// -better-analyze does.
std::string analyse(const classad::Ad& job, client::Pool& pool, const protocol::PoolInfo& info,
                    bool in_detail);

}  // namespace roost::condor
