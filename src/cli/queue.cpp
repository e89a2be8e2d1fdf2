#include <utility>
#include <vector>

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/reports.h"
#include "cli/wording.h"
#include "client/jobs.h"
#include "protocol/phases.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using protocol::Stretch;
using term::Align;
using term::Need;
using term::Style;

constexpr std::string_view nothing_queued =
    "The queue is empty. `roost history` lists the jobs that have finished.";

/// Fewer jobs in a row than this are listed one by one.
constexpr std::uint32_t shortest_fold = 4;

std::string footer(const protocol::Counts& counts, const term::Display& display) {
  return fmt::format("{}: {}", text::counted(total(counts), "job"), describe(counts, display));
}

void list_sets(Jobs& jobs, const Arguments& arguments) {
  Listing listing{arguments,
                  {{"ID"},
                   {"STATE"},
                   {"DONE", Align::right},
                   {"RUNNING", Align::right, Need::if_used},
                   {"WAITING", Align::right, Need::if_used},
                   {"HELD", Align::right, Need::if_used},
                   {"FAILED", Align::right, Need::if_used},
                   {"AGE", Align::right, Need::if_room},
                   {"NAME", Align::left, Need::if_used},
                   {"COMMAND"}}};
  const protocol::Sets sets = jobs.pool().list_sets({});
  SetReasons reasons{jobs, {}};
  const Time now = current_time();
  protocol::Counts sum;
  for (const protocol::SetInfo& set : sets.sets()) {
    const protocol::Counts& counts = set.counts();
    protocol::add(sum, counts);
    if (!listing.admit()) continue;
    const std::string reason = reasons.of(set);
    if (listing.is_json()) {
      listing.add(set_json(set, reason));
      continue;
    }
    listing.add({{set_id(set)},
                 state_cell(overall_phase(counts)),
                 {fmt::format("{}/{}", set.job_count() - protocol::unfinished(counts), set.job_count())},
                 count_cell(counts.running(), state_style(protocol::RUNNING)),
                 count_cell(counts.waiting()),
                 count_cell(counts.held(), state_style(protocol::HELD)),
                 count_cell(counts.failed(), state_style(protocol::FAILED)),
                 {text::format_duration(
                     std::chrono::floor<std::chrono::seconds>(now - from_millis(set.submitted_at())))},
                 {set.name()},
                 {set.command()}},
                {reason, counts.held() > 0 ? Style::yellow : Style::dim});
  }
  listing.finish(nothing_queued, footer(sum, listing.display()));
}

/// The row stands for `count` jobs from this one on.
void add_job_row(Listing& listing, const Job& job, std::uint32_t count, std::string reason) {
  const protocol::JobRecord& record = job.record;
  listing.add({{range_id({job.id.set, job.id.proc, job.id.proc + count})},
               state_cell(record.phase()),
               count_cell(count > 1 ? count : 0),
               {record.has_run() ? format_elapsed(run_time(record, current_time())) : ""},
               request_cell(job.ad, "Cpus"),
               request_cell(job.ad, "Memory"),
               request_cell(job.ad, "GPUs"),
               {short_command_line(job.ad)}},
              {std::move(reason), record.phase() == protocol::HELD ? Style::yellow : Style::dim});
}

/// Gathers jobs that are alike, so that one request asks why many of them wait.
class JobRows {
 public:
  JobRows(Listing& listing, Jobs& jobs, bool may_fold)
      : listing_{listing}, jobs_{jobs}, may_fold_{may_fold} {}

  /// Returns false once the listing is full.
  bool add(const Stretch& stretch) {
    for (std::uint32_t proc = stretch.first(); proc < protocol::end_of(stretch) && !is_full_;) {
      Job first = jobs_.make({stretch.set(), proc}, stretch.record());
      const std::uint32_t count = jobs_.alike(first, stretch);
      if (first.record.phase() == protocol::WAITING)
        waiting_.MergeFrom(to_message({stretch.set(), proc, proc + 1}));
      gathered_.push_back({std::move(first), count});
      proc += count;
      if (gathered_.size() == most_gathered) flush();
    }
    return !is_full_;
  }

  void flush() {
    auto explanations = jobs_.explain(std::exchange(waiting_, {}));
    for (const Alike& alike : std::exchange(gathered_, {})) {
      if (!is_full_) list(alike, explanations[alike.first.id]);
    }
  }

 private:
  struct Alike {
    Job first;
    std::uint32_t count;
  };
  static constexpr std::size_t most_gathered = 512;

  void list(const Alike& alike, protocol::Explanation& why) {
    const auto& [id, set, record, ad] = alike.first;
    const std::uint32_t step = may_fold_ && alike.count >= shortest_fold ? alike.count : 1;
    for (std::uint32_t done = 0; done < alike.count; done += step) {
      is_full_ = !listing_.admit();
      if (is_full_) return;
      std::string reason = record.phase() == protocol::WAITING ? jobs_.reason(why) : recorded_reason(record);
      why.clear_has_reservation();
      const Job job = done == 0 ? alike.first : jobs_.make({id.set, id.proc + done}, record);
      if (listing_.is_json()) {
        listing_.add(job_json(job, reason));
      } else {
        add_job_row(listing_, job, step, std::move(reason));
      }
    }
  }

  Listing& listing_;
  Jobs& jobs_;
  bool may_fold_;
  bool is_full_ = false;
  std::vector<Alike> gathered_;
  protocol::Selection waiting_;
};

void list_jobs(Jobs& jobs, const Arguments& arguments) {
  const Selection selection = Selection::named(jobs.pool(), arguments.operands());
  Listing listing{arguments,
                  {{"ID"},
                   {"STATE"},
                   {"JOBS", Align::right, Need::if_used},
                   {"TIME", Align::right, Need::if_used},
                   {"CPUS", Align::right, Need::if_room},
                   {"MEMORY", Align::right, Need::if_room},
                   {"GPUS", Align::right, Need::if_used},
                   {"COMMAND"}}};
  JobRows rows{listing, jobs, !listing.is_json() && !arguments.has("all")};
  client::for_each_stretch(jobs.pool(), client::Listing::queue, selection.message(),
                           [&](const Stretch& some) { return rows.add(some); });
  rows.flush();

  const std::string summary =
      footer(selection.empty() ? jobs.pool_info().counts() : jobs.count(selection), listing.display());
  listing.finish(selection.empty()
                     ? std::string{nothing_queued}
                     : fmt::format("{}. `roost history {}` lists them.", summary, selection.ids()),
                 summary);
}

int queue(const Arguments& arguments) {
  client::Pool pool;
  Jobs jobs{pool};
  if (arguments.has("jobs") || !arguments.operands().empty()) {
    list_jobs(jobs, arguments);
  } else {
    list_sets(jobs, arguments);
  }
  return 0;
}

constexpr Flag flags[] = {
    {"jobs", "", "List jobs, not sets", 'j', "nobatch long"},
    {"all", "", "Every row, and each job on its own; otherwise a terminal gets the first 30 rows", 'a'},
    limit_flag,
    json_flag,
};

constexpr Example examples[] = {
    {"roost queue", "A row for each set"},
    {"roost queue 12", "The jobs of set 12"},
    {"roost queue --jobs --json | jq -r '.[] | select(.state == \"held\") | .id'",
     "The ids of all held jobs"},
};

}  // namespace

constexpr Command queue_command{
    .name = "queue",
    .elsewhere = "ls list ps jobs squeue qstat",
    .summary = "List what is running and waiting, and why it waits",
    .operands = "[ID...]",
    .description =
        "A set is the jobs of one `roost run` or submit file. With ids or --jobs the rows are jobs. Those in "
        "a row that have the same state and requests are folded into one, which shows the first command.",
    .flags = flags,
    .examples = examples,
    .run = queue,
};

}  // namespace roost::cli
