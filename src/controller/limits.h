#pragma once

#include <string_view>

#include "classad/ad.h"
#include "controller/change.h"

// How long a job may run, and how it is stopped.
namespace roost::controller {

/// The signal that the attribute names, or 0.
int signal_in(const classad::Ad& job, std::string_view attribute);

launch::Limits limits_of(const classad::Ad& job, const protocol::Node& node);

/// The job's own, if it asks for a longer one than the pool's.
Duration lease_of(const classad::Ad& job, Duration usual);

/// Tells a live run's supervisor the time limits that its record has.
void order_time_limits(Change& change, int rank);

}  // namespace roost::controller
