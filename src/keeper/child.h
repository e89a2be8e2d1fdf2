#pragma once

#include <sys/types.h>

#include <exception>
#include <string>
#include <vector>

#include "launch/launch.pb.h"
#include "os/file.h"

namespace roost::keeper {

/// A process of a run. Users' paths are touched only in these, where a hung mount stalls nothing else.
struct Child {
  pid_t pid = 0;
  /// Its output, if we want that.
  os::File pipe;
};

/// Starts a command that stages the program's files. The pipe carries its output.
Child start_stager(const std::vector<std::string>& command, const launch::Launch& launch);

launch::Failure failure_from(launch::Failure::Step step, const std::exception& error);

}  // namespace roost::keeper
