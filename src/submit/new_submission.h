#pragma once

#include "protocol/submission.pb.h"

namespace roost::submit {

/// One with no jobs yet, made in this process's folder and state, at this time, with a fresh seed.
protocol::Submission new_submission();

}  // namespace roost::submit
