#pragma once

#include "protocol/job.pb.h"
#include "scheduler/needs.h"

namespace roost::controller {

/// What the scheduler takes a set's jobs to be like, going by the first one's command line.
scheduler::Origin origin_of(const protocol::SetInfo& set);

}  // namespace roost::controller
