#pragma once

#include <string>

#include "controller/change.h"

// The records that a job's log has of its runs.
namespace roost::controller {

/// Whether any rank does.
bool transfers_files(const protocol::JobRecord& record);

/// Whether it has grown enough to be logged again.
bool has_grown(const protocol::Run& run, const launch::RunState& state, Time now);

/// Gives the run its new state, and returns the old one.
launch::RunState take_report(Change& change, protocol::Run& run, const launch::RunState& state);

protocol::Event& log_executing(Change& change, const protocol::Run& run, Time at);
void log_size(Change& change);
/// What comes between the program's exit and the end of its run.
void log_exit(Change& change);

/// Of one rank, and of all together.
protocol::Event::RunEnd describe_end(const protocol::Run& run);
protocol::Event::RunEnd describe_end(const protocol::JobRecord& record, std::string reason = {});

}  // namespace roost::controller
