#pragma once

#include <string>
#include <string_view>

#include "protocol/explanation.pb.h"
#include "protocol/job.pb.h"
#include "protocol/sighting.pb.h"

// The words for processes outside the queue. They hold other people's text, so make them printable.
namespace roost::client {

/// "alice's python (pid 4242)"
std::string outsider_name(const protocol::Outsider& outsider);

/// What it has of one resource: "5.9 CPUs", "12G of memory", "8G on GPU 0". Empty if it has none.
std::string outsider_use(const protocol::Outsider& outsider, std::string_view resource,
                         const protocol::Node& node);

/// What outside use keeps the job, or some of its gang's slots, from. Null if it does not. For a gang it
/// takes an explanation in full.
const protocol::Obstacle* outside_obstacle(const protocol::Explanation& why);

/// A measured number of cores, to a tenth: "1 CPU", "5.9 CPUs".
std::string measured_cpus(double cores);

}  // namespace roost::client
