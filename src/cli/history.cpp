#include <algorithm>

#include <fmt/core.h>

#include "ads/values.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/reports.h"
#include "cli/users.h"
#include "cli/whereabouts.h"
#include "cli/wording.h"
#include "client/jobs.h"
#include "client/owners.h"
#include "protocol/phases.h"
#include "submit/words.h"
#include "text/quantities.h"

namespace roost::cli {
namespace {

using term::Align;
using term::Need;

/// Off a terminal it is exact, and one word, so that awk can count the columns.
term::Cell finish_cell(std::int64_t millis, Time now, const term::Display& display) {
  if (!display.is_terminal()) return {format_time(millis).replace(10, 1, "T")};
  const auto age = std::chrono::floor<std::chrono::seconds>(now - from_millis(millis));
  return {age < std::chrono::days{1} ? text::format_duration(age) + " ago"
                                     : format_time(millis).substr(0, 10)};
}

term::Cell exit_cell(const protocol::JobRecord& record) {
  if (record.phase() == protocol::CANCELLED || !record.has_exit()) return {};
  const launch::Exit& exit = record.exit();
  return {exit.has_signal() ? submit::signal_name(exit.signal()) : std::to_string(exit.code()),
          record.phase() == protocol::FAILED ? term::Style::red : term::Style::plain};
}

void add_job_row(Listing& listing, Jobs& jobs, const Job& job, bool shows_owner) {
  const protocol::JobRecord& record = job.record;
  const std::int64_t peak_kib = record.total_usage().peak_memory_kib();
  listing.add({{to_string(job.id)},
               owner_cell(job.set, shows_owner),
               state_cell(record.phase()),
               exit_cell(record),
               {record.has_run() ? format_elapsed(run_time(record, jobs.now())) : ""},
               {peak_kib > 0 ? text::format_size(peak_kib, text::SizeUnit::kib) : ""},
               finish_cell(record.phase_since(), jobs.now(), listing.display()),
               {jobs.is_on_cluster() ? short_place(record) : ""},
               name_cell(ads::string_of(job.ad, "JobBatchName")),
               command_cell(short_command_line(job.ad), job.set)},
              {lost_its_dependency(record) ? recorded_reason(record) : "", term::Style::dim});
}

void list_jobs(client::Pool& pool, const Arguments& arguments) {
  const Selection selection = Selection::named(pool, arguments.operands());
  const std::vector<std::string> owners =
      chosen_owners(arguments, pool, selection.empty() ? Whose::mine : Whose::everyones);
  const auto is_own = [&](const auto& entry) { return pool.caller().owns(entry.second); };
  const bool shows_owners = chooses_users(arguments) || !std::ranges::all_of(selection.sets(), is_own);
  client::Allowances allowances =
      selection.empty() && owners.empty() ? client::Allowances{pool} : client::Allowances{};
  Listing listing{arguments,
                  {{"ID"},
                   {"OWNER", Align::left, Need::if_used},
                   {"STATE"},
                   {"EXIT", Align::right},
                   {"TIME", Align::right},
                   {"MEMORY", Align::right, Need::if_room},
                   {"FINISHED", Align::right, Need::if_room},
                   {"NODE", Align::left, Need::if_used},
                   {"NAME", Align::left, Need::if_used},
                   {"COMMAND"}}};
  Jobs jobs{pool};
  const bool only_failed = arguments.has("failed");
  client::for_each_job(pool, client::Listing::history_newest_first, {selection.message(), owners},
                       [&](const client::Job& found) {
                         if (only_failed && found.record().phase() != protocol::FAILED) return true;
                         if (!allowances.admit(found.set())) return true;
                         if (!listing.admit()) return false;
                         const Job job{found.id(), found.set(), found.record(), found.ad()};
                         if (listing.is_json()) {
                           listing.add(job_json(job, jobs.now(), recorded_reason(job.record)));
                         } else {
                           add_job_row(listing, jobs, job, shows_owners);
                         }
                         allowances.stop();
                         return true;
                       });
  listing.finish(only_failed ? "No job has failed." : "No job has finished yet.");
}

void list_sets(client::Pool& pool, const Arguments& arguments) {
  if (!arguments.operands().empty())
    throw arguments.misuse("--sets takes no ids; `roost show ID` sums up one set");
  Listing listing{arguments,
                  {{"ID"},
                   {"OWNER", Align::left, Need::if_used},
                   {"STATE"},
                   {"JOBS", Align::right},
                   {"FAILED", Align::right, Need::if_used},
                   {"CANCELLED", Align::right, Need::if_used},
                   {"TOOK", Align::right, Need::if_room},
                   {"FINISHED", Align::right, Need::if_room},
                   {"NAME", Align::left, Need::if_used},
                   {"COMMAND"}}};
  const std::vector<std::string> owners = chosen_owners(arguments, pool, Whose::mine);
  protocol::Sets reply = owners.empty() ? finished_sets(pool, "", 0) : protocol::Sets{};
  for (const std::string& owner : owners) reply.MergeFrom(finished_sets(pool, owner, 0));
  auto& sets = *reply.mutable_sets();
  std::sort(sets.pointer_begin(), sets.pointer_end(),
            [](const protocol::SetInfo* a, const protocol::SetInfo* b) {
              return std::pair{a->finished_at(), a->id()} > std::pair{b->finished_at(), b->id()};
            });

  const Time now = Jobs{pool}.now();
  for (const protocol::SetInfo& set : sets) {
    if (arguments.has("failed") && set.counts().failed() == 0) continue;
    if (!listing.admit()) break;
    if (listing.is_json()) {
      listing.add(set_json(set));
      continue;
    }
    listing.add({{set_id(set)},
                 owner_cell(set, chooses_users(arguments)),
                 state_cell(overall_phase(set.counts())),
                 count_cell(set.job_count()),
                 count_cell(set.counts().failed(), state_style(protocol::FAILED)),
                 count_cell(set.counts().cancelled()),
                 {format_elapsed(Duration{set.finished_at() - set.submitted_at()})},
                 finish_cell(set.finished_at(), now, listing.display()),
                 name_cell(set.name()),
                 command_cell(set.command(), set)});
  }
  listing.finish(arguments.has("failed") ? "No finished set has a job that failed."
                                         : "No set has finished yet.");
}

int history(const Arguments& arguments) {
  client::Pool pool;
  if (arguments.has("sets")) {
    list_sets(pool, arguments);
  } else {
    list_jobs(pool, arguments);
  }
  return 0;
}

constexpr Flag flags[] = {
    {"failed", "", "Only what failed"},
    {"sets", "", "List sets, not jobs", 's'},
    user_flag,
    all_users_flag,
    all_rows_flag,
    limit_flag,
    json_flag,
};

constexpr Example examples[] = {
    {"roost history --failed 12", "The jobs of set 12 that failed"},
    {"roost history --sets", "A row for each sweep"},
    {"roost history --json 12 | jq 'map(.usage.peak_memory) | max'", "The most memory that any of them used"},
};

}  // namespace

constexpr Command history_command{
    .name = "history",
    .elsewhere = "done finished past sacct qacct",
    .summary = "List the jobs that have finished, newest first",
    .operands = "[ID...]",
    .description =
        "Without ids, it lists your own. MEMORY is the most that the job used at once, which tells you what "
        "to ask for next time.",
    .flags = flags,
    .examples = examples,
    .run = history,
};

}  // namespace roost::cli
