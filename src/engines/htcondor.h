#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "classad/ad.h"
#include "engines/engine.h"

namespace roost::engines {

/// The outlet must outlive it. Throws std::runtime_error for submit arguments that it cannot pass on.
std::unique_ptr<Engine> make_htcondor(const protocol::Outlet& outlet);

/// A job's ad, as condor_q gives it. One that has been evicted is STUCK: its ticket is spent.
Listed read_condor_job(const classad::Ad& job);

/// The events in a job's log that have ended its run, as one line. Empty if there are none.
std::string ending_in_log(std::string_view log);

}  // namespace roost::engines
