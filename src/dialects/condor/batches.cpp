#include "dialects/condor/batches.h"

#include <algorithm>

#include <fmt/core.h>

#include "dialects/condor/renderers.h"
#include "dialects/condor/table.h"
#include "dialects/condor/terms.h"
#include "term/width.h"
#include "text/printable.h"

namespace roost::condor {
namespace {

std::string count_cell(std::int64_t count) { return count > 0 ? std::to_string(count) : "_"; }

std::string ids_cell(JobId first, JobId last) {
  if (first == last) return to_string(first);
  if (first.set == last.set) return fmt::format("{}-{}", to_string(first), last.proc);
  return fmt::format("{} ... {}", to_string(first), to_string(last));
}

bool is_driver(const classad::Context& job) { return job.my->find("DAG_NodesTotal") != nullptr; }

Column count_column(const char* heading) { return {.heading = heading, .to_the_right = true, .fits = true}; }

}  // namespace

Totals Totals::of_queue(const protocol::Counts& counts) {
  return {.completed = counts.kept_in_queue(),
          .removed = counts.cancelling(),
          .idle = counts.waiting(),
          .running = counts.running(),
          .held = counts.held(),
          .suspended = counts.suspended()};
}

void Totals::add(const classad::Ad& job, std::int64_t count) {
  switch (JobStatus{integer_of("JobStatus", context_of(job))}) {
    case JobStatus::completed: completed += count; return;
    case JobStatus::removed: removed += count; return;
    case JobStatus::idle: idle += count; return;
    case JobStatus::held: held += count; return;
    case JobStatus::suspended: suspended += count; return;
    default: running += count;
  }
}

std::string Totals::line(std::string_view whose) const {
  return fmt::format(
      "Total for {}: {} jobs; {} completed, {} removed, {} idle, {} running, {} held, {} suspended \n", whose,
      jobs(), completed, removed, idle, running, held, suspended);
}

void Totals::show_in(classad::Ad& summary, const std::string& prefix) const {
  summary.set(prefix + "Jobs", jobs());
  summary.set(prefix + "Completed", completed);
  summary.set(prefix + "Removed", removed);
  summary.set(prefix + "Idle", idle);
  summary.set(prefix + "Running", running);
  summary.set(prefix + "Held", held);
  summary.set(prefix + "Suspended", suspended);
}

std::vector<std::string> Batches::attributes() {
  return {"Owner",       "JobBatchName",   "JobStatus",    "QDate", "TotalSubmitProcs",
          "DAGManJobId", "DAG_NodesTotal", "DAG_NodesDone"};
}

Batches::Batch& Batches::batch_of(const classad::Context& job, JobId id) {
  const std::string owner = string_of("Owner", job);
  std::string name = string_of("JobBatchName", job);
  if (name.empty()) name = fmt::format("ID: {}", id.set);

  // A driver is older than its nodes, and so has been added before them.
  std::size_t place = batches_.size();
  if (const auto dag = dags_.find(integer_of("DAGManJobId", job));
      dag != dags_.end() && batches_[dag->second].owner == owner) {
    place = dag->second;
  } else if (!is_driver(job)) {
    place = places_.try_emplace({owner, name}, place).first->second;
  }
  if (is_driver(job)) dags_[id.set] = place;
  if (place == batches_.size()) batches_.push_back({owner, name, integer_of("QDate", job), id, id});
  return batches_[place];
}

void Batches::add(const classad::Ad& job, JobId first, std::uint32_t count) {
  const classad::Context context = context_of(job);
  Batch& batch = batch_of(context, first);
  if (is_driver(context)) {
    batch.nodes += integer_of("DAG_NodesTotal", context);
    batch.nodes_done += integer_of("DAG_NodesDone", context);
    if (JobStatus{integer_of("JobStatus", context)} == JobStatus::running) return;
  }
  const JobId last{first.set, first.proc + count - 1};
  const bool had_jobs = std::exchange(batch.has_jobs, true);
  batch.first = had_jobs ? std::min(batch.first, first) : first;
  batch.last = std::max(batch.last, last);
  batch.totals.add(job, count);
  batch.cluster_sizes[first.set] = integer_of("TotalSubmitProcs", context);
}

void Batches::print(bool has_whole_clusters, std::size_t line_limit) const {
  constexpr std::ptrdiff_t hold_column = 6;
  const bool shows_holds = batches_.empty() || std::ranges::any_of(batches_, [](const Batch& batch) {
                             return batch.totals.held > 0;
                           });
  std::vector<Column> columns{{.heading = "OWNER", .fits = true},
                              {.heading = "BATCH_NAME", .width = batches_.empty() ? 12U : 10U, .fits = true},
                              {.heading = "   SUBMITTED", .to_the_right = true},
                              count_column("  DONE"),
                              count_column("  RUN "),
                              count_column("  IDLE"),
                              count_column("  HOLD"),
                              count_column(" TOTAL"),
                              {.heading = "JOB_IDS"}};
  if (!shows_holds) columns.erase(columns.begin() + hold_column);

  // On a terminal a long name gives way, so that the counts stay in view.
  constexpr std::size_t other_columns = 68, shortest_name = 12;
  const std::size_t longest_name = std::max(line_limit, other_columns + shortest_name) - other_columns;
  Table table{std::move(columns), {.line_limit = line_limit}};
  for (const Batch& batch : batches_) {
    const Totals& totals = batch.totals;
    std::int64_t size = 0;
    for (const auto& [id, cluster_size] : batch.cluster_sizes) size += cluster_size;
    const std::int64_t done = batch.nodes > 0      ? batch.nodes_done
                              : has_whole_clusters ? size - totals.jobs()
                                                   : 0;
    const std::string name = text::printable(batch.name);
    Table::Row row{
        text::printable(batch.owner),     line_limit > 0 ? term::cut_to_width(name, longest_name) : name,
        date_cell(batch.submitted_at),    count_cell(done),
        count_cell(totals.running),       count_cell(totals.idle + totals.suspended),
        count_cell(totals.held),          count_cell(batch.nodes > 0 ? batch.nodes : size),
        ids_cell(batch.first, batch.last)};
    if (!shows_holds) row.erase(row.begin() + hold_column);
    table.add(std::move(row));
  }
  table.finish();
}

}  // namespace roost::condor
