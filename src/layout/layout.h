#pragma once

#include <string>

#include "config/settings.h"
#include "protocol/job.pb.h"
#include "protocol/policy.pb.h"

// From settings to what the scheduler works with. Nothing here looks at the machine that it runs on.
namespace roost::layout {

protocol::Policy policy_of(const config::Settings& settings);

/// Its resources, attributes and slots. If the settings give no Disk, it has more than any job needs.
protocol::Node node_of(const config::Settings& settings, std::string name);

}  // namespace roost::layout
