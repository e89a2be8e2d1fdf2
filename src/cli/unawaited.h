#pragma once

#include "cli/selection.h"

// What a bare `roost wait` is about. As with a shell's `wait`, a job counts even if it has already finished,
// or a quick failure would go unnoticed.
namespace roost::cli {

/// The sets in the queue, the latest set, and all that came after the last one that was waited for.
Selection unawaited_sets(client::Pool& pool);

/// Notes that someone has been told how the set did.
void mark_awaited(const Home& home, SetId set);

}  // namespace roost::cli
