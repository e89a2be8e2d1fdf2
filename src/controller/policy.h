#pragma once

#include <string>
#include <vector>

#include "ads/job_ads.h"
#include "classad/ad.h"
#include "controller/change.h"
#include "controller/run_life.h"

// A job's own expressions about when it is held, released, removed or run again.
namespace roost::controller {

/// For a job whose expressions have taken more than scheduler::steps_per_question. `which` names them.
protocol::Hold hold_for_cost(std::string_view which);

ExitVerdict judge_exit(classad::Ad job, Time now);

/// All that apply_periodic_policy starts from.
std::vector<std::string> periodic_attributes();

/// Whether some of the jobs, which are new or have been edited, have one or may have.
bool may_have_periodic_policy(const ads::JobAds& ads, const protocol::Stretch& jobs);

/// Returns whether it changed the jobs.
bool apply_periodic_policy(Change& change, classad::Ad job);

}  // namespace roost::controller
