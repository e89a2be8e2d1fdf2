#pragma once

#include <string>

#include "config/home.h"
#include "config/settings.h"
#include "model/time.h"
#include "protocol/job.pb.h"

namespace roost::agent {

config::Detected detect();

/// This machine: as the settings declare it, and otherwise as it is. Makes the folder for scratch folders.
protocol::Node describe_node(config::Settings settings, const config::Detected& detected, const Home& home,
                             Time now);

double load_average();

}  // namespace roost::agent
