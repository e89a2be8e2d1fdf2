#pragma once

#include "classad/ad.h"
#include "controller/run_life.h"

// What a job's record and log make of a gang. Its ranks end one by one, and the last to do so settles the job
// as a lone run would: with the first rank's outcome, unless another is to blame.
namespace roost::controller {

void advance_gang(Change& change, int rank, const launch::RunState& state, const classad::Ad& job,
                  const Judge& judge);

/// Whether some rank's trouble is ending it. The first rank is then to stop, though it has no stop_order,
/// which would say that a command has set the phase.
bool is_breaking_up(const protocol::JobRecord& record, const classad::Ad& job);

}  // namespace roost::controller
