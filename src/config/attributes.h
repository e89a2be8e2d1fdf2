#pragma once

#include "config/configuration.h"
#include "config/settings.h"

namespace roost::config {

/// Gives the machine, and each of its slots, the attributes that STARTD_ATTRS and its like name. Warns of
/// SLOTn_ and SLOT_TYPE_n settings that reach no slot.
void read_attributes(Settings& settings, Configuration& configuration);

}  // namespace roost::config
