#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/jobs.h"
#include "cli/json.h"
#include "term/table.h"

// Jobs and sets as several commands report them. Scripts rely on the JSON: members are only ever added.
namespace roost::cli {

/// What the job asks for, by the names that people type, in the pool's units. Cores and memory come first.
std::vector<std::pair<std::string, std::int64_t>> requests_of(const classad::Ad& job);

Json counts_json(const protocol::Counts& counts);
Json set_json(const protocol::SetInfo& set, std::string_view reason = {});
Json job_json(const Job& job, std::string_view reason);

/// Lists the first few of the jobs that failed, are held or lost a dependency, with the reasons.
void list_troubles(term::Output& out, Jobs& jobs, const Selection& selection, const protocol::Counts& counts);

/// For a set that has just been queued.
void hint_at_next_step(const protocol::SetInfo& set);

}  // namespace roost::cli
