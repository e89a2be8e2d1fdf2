#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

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
  /// This and the rest are also shown the rank that is to blame.
  std::function<std::optional<protocol::Hold>(const protocol::Run&)> overrun;
  std::function<std::optional<MoreMemory>(const protocol::JobRecord&, const protocol::Run&)> lack_of_memory;
  /// Whether a job that has passed a limit has failed, and is not to be held for that.
  std::function<bool(const protocol::JobRecord&, const protocol::Hold&)> is_fatal;
  /// For a run that has failed: why the job should wait for another and not be held, if it should. It may add
  /// to failed_on.
  std::function<std::optional<std::string>(protocol::JobRecord&, const protocol::Run&)> failure;
};

/// The runs are by rank.
void start_run(Change& change, std::vector<protocol::Run> runs);

/// Whether the state says more than a new reading of the usage does.
bool is_milestone(const protocol::Run& run, const launch::RunState& state, Time now);

/// For a lone run. See gang_life.h for the others.
void advance_run(Change& change, const launch::RunState& state, const Judge& judge);

/// Settles the job by how its run has ended. Reasons tell of `blamed`, which is that run or one of its mates.
void end_run(Change& change, const protocol::Run& blamed, const Judge& judge);

bool is_loss(launch::RunState::Interruption interruption);
std::string reason_for_loss(const protocol::Run& run);

}  // namespace roost::controller
