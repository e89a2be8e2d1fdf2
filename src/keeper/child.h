#pragma once

#include <sys/types.h>

#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "keeper/owner.h"
#include "launch/launch.pb.h"
#include "os/file.h"

namespace roost::keeper {

/// A process of a run. Users' paths are touched only in these, where a hung mount stalls nothing else.
struct Child {
  pid_t pid = 0;
  /// Its output, if we want that. Reading it does not block.
  os::File pipe;

  /// Adds what has come. A user may have taken the process over, so output past any need is dropped. Returns
  /// whether there may be more at once.
  bool read_some(std::string& output);
};

/// Returns its result, or throws.
using Task = std::function<std::string()>;

/// Forks for a task, as the owner if there is one. The child prints the result and exits with 0, or prints
/// why it failed and exits with an errno.
Child start_task(const std::optional<Owner>& owner, const Task& task);

/// The task of running a command that keeps to the same rules, with the run's marker and its submitter's
/// limits.
Task stager(std::vector<std::string> command, const launch::Launch& launch);

[[noreturn]] void exec(const std::vector<std::string>& command);

launch::Failure failure_from(launch::Failure::Step step, const std::exception& error);
/// A stager that does a later step's work may begin its output with that step's name and a colon.
launch::Failure failure_of_task(launch::Failure::Step step, const launch::Exit& exit,
                                std::string_view output);

}  // namespace roost::keeper
