#pragma once

#include "controller/change.h"
#include "protocol/sighting.pb.h"

namespace roost::controller {

/// Adds what a sighting shows of a running job to its record, holds it if it has passed its share, and tells
/// its owner of an idle or a wrong card. Returns whether the record should be stored now.
bool take_gpu_use(Change& change, int rank, const protocol::Sighting& sighting, const protocol::Node& node);

/// A node's reports lack what the controller has added to the usage.
launch::RunState with_gpu_use(launch::RunState reported, const launch::Usage& known);

}  // namespace roost::controller
