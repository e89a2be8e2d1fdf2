#pragma once

#include <string>

#include "model/time.h"
#include "protocol/cluster.pb.h"
#include "protocol/sighting.pb.h"

// A member may be broken, or worse. What comes out of these has numbers that are safe to reckon with, and is
// small enough to store and to show.
namespace roost::controller {

/// A node that has nothing to offer.
protocol::Node blank_node(const std::string& name);

/// If the scheduler could not work with it, a blank one whose trouble says why.
protocol::Node vetted(const protocol::Node& node, const std::string& name);
/// Any user can have an allocation say anything, and all users' commands and jobs read what is kept. So that
/// is one slot, the usual resources, and attributes that are plain values and stand in for none of ours. Of a
/// tenancy, it is only the end.
protocol::Node vetted_allocation(const protocol::Node& node, const std::string& name, Time now);
protocol::Sighting vetted_on_allocation(protocol::Sighting sighting, Time now);
/// Its times lie between the run's start and now.
launch::RunState vetted(const launch::RunState& state, Time started, Time now);
protocol::Sighting vetted(protocol::Sighting sighting, Time now);
protocol::Contact vetted(const protocol::Contact& contact, Time now);
/// One harmless line.
std::string vetted_text(const std::string& text);
double vetted_load(double load);

}  // namespace roost::controller
