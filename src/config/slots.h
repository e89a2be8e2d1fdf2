#pragma once

#include <vector>

#include "config/configuration.h"
#include "config/settings.h"

namespace roost::config {

/// Divides the machine as NUM_SLOTS and the slot types say. Throws macro::Error if it has too little for
/// that.
std::vector<Slot> divide_machine(const Settings& settings, Configuration& configuration);

}  // namespace roost::config
