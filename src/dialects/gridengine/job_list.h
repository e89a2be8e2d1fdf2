#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/pool.h"
#include "dialects/posix/tasks.h"

namespace roost::gridengine {

/// Tasks count from 1, also those of a set that was not submitted as an array.
inline constexpr std::uint32_t first_task = 1;

/// "4", "1-9" or "1-9:2".
std::optional<posix::TaskRange> parse_task_range(std::string_view text);

/// How commands name jobs: "7", "7.2", "7.1-9:2", a job's name, or a wildcard for names.
struct JobSpec {
  /// Without the tasks.
  std::string text;
  /// Absent for a name.
  std::optional<SetId> id;
  std::optional<posix::TaskRange> tasks;

  bool selects(const protocol::SetInfo& set) const;
};

/// Commas part them. Throws for tasks that are no range.
std::vector<JobSpec> parse_job_list(std::string_view text);

/// Its batch name, or else the last part of its program's path.
std::string name_of(const protocol::SetInfo& set);

/// For each spec, the sets in the queue that it selects. A name finds only those of `owners`, which are
/// wildcards; none is everyone.
std::vector<std::vector<protocol::SetInfo>> find_queued(client::Pool& pool, std::span<const JobSpec> specs,
                                                        std::span<const std::string> owners);

}  // namespace roost::gridengine
