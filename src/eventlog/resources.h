#pragma once

#include <cstdint>
#include <string>

#include "protocol/event.pb.h"

// The parts of records that say what a run booked and used.
namespace roost::eventlog {

std::int64_t peak_memory_mib(const launch::Usage& usage);

/// The `Name = value` lines of event 001.
std::string slot_attributes(const protocol::Event::Executing& executing);

/// The "Partitionable Resources" table of events 004 and 005. Empty if nothing was booked.
std::string resource_table(const protocol::Event::RunEnd& end);

}  // namespace roost::eventlog
