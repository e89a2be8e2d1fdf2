#pragma once

#include "cli/selection.h"

// What a bare `roost wait` is about. As with a shell's `wait`, a job counts even if it has already finished,
// or a quick failure would go unnoticed.
namespace roost::cli {

/// Of the caller's sets: those in the queue, the latest, and all that have not been waited for.
Selection unawaited_sets(client::Pool& pool);

/// Notes that the caller has been told how these did, of which only whole sets count.
void mark_awaited(const Home& home, const Selection& selection);

}  // namespace roost::cli
