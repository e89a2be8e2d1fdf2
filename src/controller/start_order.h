#pragma once

#include "ads/job_ads.h"
#include "protocol/agent.pb.h"

namespace roost::controller {

/// The order for the job's latest run. It depends on stored things alone, so it can be given again after a
/// crash. Throws std::exception, with a reason to hold the job for, if its ad describes nothing that could
/// run.
protocol::StartRun start_order(const ads::JobAds& ads, const protocol::Stretch& job,
                               const protocol::Node& node);

}  // namespace roost::controller
