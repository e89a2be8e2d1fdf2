#pragma once

#include <string>
#include <vector>

#include "classad/ad.h"
#include "protocol/job.pb.h"
#include "protocol/submission.pb.h"

namespace roost::controller {

/// A run's NAME=VALUE pairs. `directory` is the one that its program starts in.
std::vector<std::string> job_environment(const classad::Ad& job, const protocol::Submission& submission,
                                         const protocol::Run& run, const protocol::Node& node,
                                         const std::string& owner, const std::string& directory);

}  // namespace roost::controller
