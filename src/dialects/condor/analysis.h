#pragma once

#include <string>

#include "classad/ad.h"
#include "client/pool.h"

namespace roost::condor {

/// One line; the whole answer; or that and the clauses of the job's Requirements, as -better-analyze has
/// them.
enum class Depth { summary, answer, clauses };

/// What `condor_q -analyze` says of one job.
std::string analyse(const classad::Ad& job, client::Pool& pool, const protocol::PoolInfo& info, Depth depth);

}  // namespace roost::condor
