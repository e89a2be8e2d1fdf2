#pragma once

#include "client/pool.h"
#include "dialects/gridengine/options.h"

namespace roost::gridengine {

/// From here on, an interrupt is left for the next function to answer.
void catch_interrupts();

/// For -now y and -sync y. Returns the exit status of `qsub`. An interrupt cancels the job.
int attend(client::Pool& pool, const protocol::SetInfo& set, const Options& options);

/// "7", or "7.1-4:1" for an array.
std::string id_with_tasks(SetId id, const Options& options);

}  // namespace roost::gridengine
