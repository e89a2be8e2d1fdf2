#pragma once

#include <string>
#include <vector>

#include "classad/ad.h"

namespace roost::condor {

/// For -userlog: what an event log tells of each of its jobs, in the order of their ids.
std::vector<classad::Ad> jobs_in_log(const std::string& path);

}  // namespace roost::condor
