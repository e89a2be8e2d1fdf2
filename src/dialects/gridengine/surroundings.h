#pragma once

#include <map>
#include <optional>
#include <string>

#include "dialects/gridengine/resources.h"

// Where a job runs, where its streams go, and what its variables tell it.
namespace roost::gridengine {

struct Streams {
  /// Full paths.
  std::string directory;
  posix::Pattern input, output, error;
  /// The last two have the node's name in them, which is filled in when the job starts.
  bool name_the_node = false;
  /// The variables of launch/stream_names.h, for paths that may be folders by the time the job starts.
  std::map<std::string, posix::Pattern> names_in_folders;
};

/// Whose job it is. For `qalter` that need not be the caller.
struct Owner {
  std::string name, home;
};
Owner caller_as_owner(const protocol::PoolInfo& pool);

/// The job must have its name. Makes the label of its folder a full path. Throws Denial.
Streams streams_of(Options& options, const Owner& owner, const protocol::PoolInfo& pool);

/// The path that a list such as "n1:/a,/b" comes to, with `~` and the pseudo-variables that all tasks share.
std::string shell_of(Options& options, const Owner& owner, const protocol::PoolInfo& pool);

/// Those that `qalter` may have to make anew. They win over -v and -V.
std::map<std::string, posix::Pattern> job_variables(const Options& options, const Booking& booking,
                                                    const Streams& streams, const protocol::PoolInfo& pool);

/// Those that describe the submit.
std::map<std::string, posix::Pattern> submit_variables(const Owner& owner, const protocol::PoolInfo& pool);

/// What -V sends, as NAME=VALUE: all but what describes this shell's own job or machine.
std::vector<std::string> exported_variables();

/// Those that only the start of a run can give a value.
std::vector<protocol::RunVariable> run_variables(const Options& options, const Booking& booking,
                                                 const protocol::PoolInfo& pool);

}  // namespace roost::gridengine
