#pragma once

#include "protocol/job.pb.h"
#include "protocol/submission.pb.h"

// Everyone may see what jobs are, as `ps` shows any process's arguments. Their environments, where people
// keep tokens, are for those who speak for the owner.
namespace roost::controller {

/// Takes out the environment, and blanks the macros and item columns that nothing public refers to.
void hide_environment(protocol::Submission& submission);
void hide_environment(protocol::JobRecord& record);

}  // namespace roost::controller
