#pragma once

#include <span>
#include <string_view>

#include "client/pool.h"
#include "model/ids.h"

namespace roost::condor {

int ssh_to_job(std::span<const std::string_view> arguments);

/// What `condor_submit -interactive` does once it has queued the job. Returns the exit status.
int enter_interactive_job(client::Pool& pool, JobId job);

}  // namespace roost::condor
