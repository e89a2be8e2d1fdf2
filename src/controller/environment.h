#pragma once

#include <string>
#include <vector>

#include "classad/ad.h"
#include "protocol/job.pb.h"
#include "protocol/submission.pb.h"

namespace roost::controller {

/// Where a run is, as seen from its submit host.
enum class Setting {
  at_home,
  away,   // On another node, in the job's own folder.
  apart,  // On another node, in its scratch folder.
};

/// A run's NAME=VALUE pairs. `directory` is the one that its program starts in.
std::vector<std::string> job_environment(const classad::Ad& job, const protocol::Submission& submission,
                                         const protocol::Run& run, const protocol::Node& node,
                                         const std::string& owner, const std::string& directory,
                                         Setting setting);

}  // namespace roost::controller
