#pragma once

#include <functional>
#include <optional>
#include <string>

#include "controller/change.h"
#include "controller/more_memory.h"

// What a job's record and log make of a run, from its start to its end.
namespace roost::controller {

/// What a job's own expressions make of an exit.
struct ExitVerdict {
  std::optional<protocol::Hold> hold;
  bool runs_again = false;
  bool succeeded = false;
  bool stays_in_queue = false;
};

/// Each is shown the record with the run's end in it.
struct Judge {
  std::function<ExitVerdict(const protocol::JobRecord&)> exit;
  std::function<std::optional<MoreMemory>(const protocol::JobRecord&)> lack_of_memory;
  /// For a run that has failed: why the job should wait for another and not be held, if it should. It may add
  /// to failed_on.
  std::function<std::optional<std::string>(protocol::JobRecord&)> failure;
};

void start_run(Change& change, protocol::Run run);

/// Whether the state says more than a new reading of the usage does.
bool is_milestone(const protocol::Run& run, const launch::RunState& state, Time now);

void advance_run(Change& change, const launch::RunState& state, const protocol::Node& node,
                 const Judge& judge);

}  // namespace roost::controller
