#pragma once

#include <string>
#include <vector>

#include "classad/ad.h"
#include "controller/change.h"
#include "controller/run_life.h"

// A job's own expressions about when it is held, released, removed or run again.
namespace roost::controller {

ExitVerdict judge_exit(classad::Ad job, Time now);

/// All that has_periodic_policy and apply_periodic_policy start from.
std::vector<std::string> periodic_attributes();
bool has_periodic_policy(const classad::Ad& job);

/// Returns whether it changed the jobs.
bool apply_periodic_policy(Change& change, classad::Ad job);

}  // namespace roost::controller
