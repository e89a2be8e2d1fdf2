#pragma once

#include <string_view>

#include "ads/job_ads.h"
#include "controller/gang_view.h"
#include "protocol/agent.pb.h"

// These depend on stored things alone, so an order can be given again after a crash. They throw
// std::exception, with a reason to hold the job for, if its ad describes nothing that could run.
namespace roost::controller {

/// The order for the job's latest run of this rank. An empty `submit_host` is the node itself.
protocol::StartRun start_order(const ads::JobAds& ads, const protocol::Stretch& job,
                               const protocol::Node& node, const GangView& gang = {},
                               std::string_view submit_host = {});

/// What the Brief of a call about that run says of its files, wherever it runs.
protocol::TransferPlan plan_for_call(const ads::JobAds& ads, const protocol::Stretch& job,
                                     const protocol::Node& node, const GangView& gang = {});

}  // namespace roost::controller
