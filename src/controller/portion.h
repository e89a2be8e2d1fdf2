#pragma once

#include <cstdint>
#include <functional>

#include "ads/job_ads.h"
#include "controller/change.h"

namespace roost::controller {

/// How many of the jobs, from the first on, can be given an event, and have their dependencies noted, in
/// about a slice. That is all of them if they share a log, and a hundred or so if each has its own.
std::uint32_t portion_of(const ads::JobAds& ads, const protocol::Stretch& jobs);

/// Carries out a change for a portion of its jobs, and returns how many those were.
using ApplyToPortion = std::function<std::uint32_t(Change)>;

}  // namespace roost::controller
