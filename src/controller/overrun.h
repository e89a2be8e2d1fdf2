#pragma once

#include <optional>

#include "classad/ad.h"
#include "protocol/job.pb.h"

namespace roost::controller {

/// If the run was stopped for passing one of its limits: the hold that says which, and what to ask for next.
std::optional<protocol::Hold> hold_for_overrun(const protocol::Run& run, const protocol::Node& node);

/// Whether the job has asked to fail in place of such a hold.
bool ends_job(const protocol::Hold& overrun, const classad::Ad& job);

}  // namespace roost::controller
