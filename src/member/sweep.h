#pragma once

#include "daemon/keeper_link.h"
#include "daemon/tenure.h"

namespace roost::member {

/// Has the keeper kill the runs of the report, and forget those that have ended.
void get_rid_of(const protocol::AgentReport& report, daemon::KeeperLink& keeper);

/// If the home has changed pools, blocks until its keeper knows no run. Throws if that takes too long.
void sweep(const daemon::Tenure& tenure, const protocol::Node& node);

}  // namespace roost::member
