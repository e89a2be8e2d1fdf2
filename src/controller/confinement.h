#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "ads/job_ads.h"
#include "protocol/job.pb.h"

namespace roost::controller {

/// The CPUs of `count` cores that have none of the taken ones. They are on the fullest NUMA node that has
/// room, which keeps the others for wide jobs, or else on as few as will do. Empty if too few are free.
std::vector<std::uint32_t> choose_cores(const protocol::Node& node, std::int64_t count,
                                        const std::set<std::uint32_t>& taken);

/// What holds a run of the job to its booking. Memory and disk are limited only if the user stated them.
launch::Confinement confinement_of(const ads::JobAds& ads, std::uint32_t proc,
                                   const protocol::JobRecord& record, const protocol::Run& run,
                                   const classad::Ad& ad, const protocol::Node& node,
                                   const std::set<std::uint32_t>& taken);

}  // namespace roost::controller
