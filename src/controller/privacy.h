#pragma once

#include "controller/effects.h"
#include "protocol/job.pb.h"
#include "protocol/submission.pb.h"

// Everyone may see what jobs are, as `ps` shows any process's arguments. Their environments and scripts,
// where people keep tokens, are for those who speak for the owner.
namespace roost::controller {

/// Takes out both, and blanks the macros and item columns that nothing public refers to.
void hide_environment(protocol::Submission& submission, SetId set);
/// For each set that is not the asker's to see. If that takes long, it drops the later sets instead.
void hide_environments(protocol::StoredSets& reply, const Asker& asker);
void hide_environment(protocol::JobRecord& record);

}  // namespace roost::controller
