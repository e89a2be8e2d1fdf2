#pragma once

#include <string>
#include <vector>

#include "config/home.h"
#include "config/settings.h"
#include "hardware/hardware.h"
#include "model/time.h"
#include "protocol/job.pb.h"

namespace roost::agent {

struct Machine {
  std::vector<hardware::Core> cores;
  std::vector<protocol::Card> cards;
  config::Detected detected;
};
Machine detect(std::vector<hardware::Core> cores, std::vector<protocol::Card> cards);

/// This machine: as the settings declare it, and otherwise as it is. Makes the folder for scratch folders.
protocol::Node describe_node(config::Settings settings, const Machine& machine, const Home& home, Time now);

double load_average();

}  // namespace roost::agent
