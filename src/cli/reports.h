#pragma once

#include <string_view>

#include "cli/jobs.h"
#include "cli/json.h"
#include "term/table.h"

// Jobs and sets as several commands report them. Scripts rely on the JSON: members are only ever added.
namespace roost::cli {

Json counts_json(const protocol::Counts& counts);
Json set_json(const protocol::SetInfo& set, std::string_view reason = {}, std::string_view warning = {});
Json job_json(const Job& job, Time now, std::string_view reason, std::string_view warning = {},
              const Json& dag = {});

/// As `roost why --json`, but without the arguments of the caller's own processes outside the queue.
Json public_why_json(Jobs& jobs, const Selection& selection);
/// As `roost report --json`, having looked at `most` of the jobs.
Json report_json(Jobs& jobs, const Selection& selection, std::uint64_t most);

/// Lists the first few of the jobs that failed, are held or lost a dependency, with the reasons.
void list_troubles(term::Output& out, Jobs& jobs, const Selection& selection, const protocol::Counts& counts);

/// For a set that has just been queued.
void hint_at_next_step(const protocol::SetInfo& set);

}  // namespace roost::cli
