#pragma once

#include "cli/wait.h"

namespace roost::cli {

/// Returns once the jobs have finished or cannot go on, or false if the time ran out. Meanwhile it draws
/// their progress, and tells of what would keep them for ever.
bool await_jobs(client::Pool& pool, const Selection& selection, const WaitOptions& options);

}  // namespace roost::cli
