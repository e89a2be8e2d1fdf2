#pragma once

#include "controller/queue.h"

// The jobs that queued jobs depend on. The history must keep those, so the store is told which they are.
namespace roost::controller {

void note_needs(const ads::JobAds& ads, const protocol::Stretch& jobs, store::Changes& changes);

/// Whether an edit has given the jobs other dependencies than they were submitted with.
bool has_edited_needs(const protocol::JobRecord& record);

/// For jobs with the record that such an edit gives them. Throws Refusal if they would wait for what is no
/// job, or for themselves. It gives up on a chain of many thousands, whose jobs would then simply wait.
void check_edited_needs(const protocol::Stretch& jobs, Queue& queue, SetId next_set);

}  // namespace roost::controller
