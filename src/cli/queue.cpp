#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "ads/values.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/reports.h"
#include "cli/users.h"
#include "cli/whereabouts.h"
#include "cli/wording.h"
#include "client/dags.h"
#include "client/jobs.h"
#include "client/owners.h"
#include "protocol/phases.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using protocol::Stretch;
using term::Align;
using term::Need;
using term::Style;

/// Fewer jobs in a row than this are listed one by one.
constexpr std::uint32_t shortest_fold = 4;

std::string footer(const protocol::Counts& counts, const term::Display& display) {
  return fmt::format("{}: {}", text::counted(total(counts), "job"), describe(counts, display));
}

term::Cell remark(const std::string& reason, const std::string& warning, bool is_held) {
  return {fmt::format("{}{}{}", warning, warning.empty() || reason.empty() ? "" : "; ", reason),
          is_held || !warning.empty() ? Style::yellow : Style::dim};
}

using Sets = std::vector<protocol::SetInfo>;

Sets sets_of(client::Pool& pool, const std::vector<std::string>& owners) {
  protocol::Sets found = pool.queued_sets(owners.size() == 1 ? owners.front() : "");
  Sets sets;
  for (protocol::SetInfo& set : *found.mutable_sets()) {
    if (owners.empty() || std::ranges::count(owners, set.owner()) > 0) sets.push_back(std::move(set));
  }
  return sets;
}

bool has_others(client::Pool& pool, const Sets& sets) {
  return !std::ranges::all_of(sets, [&](const protocol::SetInfo& set) { return pool.caller().owns(set); });
}

protocol::Counts sum_of(const Sets& sets) {
  protocol::Counts sum;
  for (const protocol::SetInfo& set : sets) protocol::add(sum, set.counts());
  return sum;
}

std::string_view if_empty(const Arguments& arguments) {
  if (arguments.has("mine"))
    return "You have no jobs in the queue. `roost history` lists those that have finished.";
  return arguments.has("user") ? "They have no jobs in the queue."
                               : "The queue is empty. `roost history` lists the jobs that have finished.";
}

/// What the nodes of a DAG have in the queue, those of its sub-DAGs included.
struct NodeSets {
  protocol::Counts counts;
  /// The first with a held job, or else the first with one that waits.
  const protocol::SetInfo* kept_back = nullptr;
};

/// By their outermost drivers. Takes the nodes out of `rows`.
std::map<SetId, NodeSets> fold_dags(std::vector<const protocol::SetInfo*>& rows) {
  std::map<SetId, NodeSets> dags;
  std::map<SetId, SetId> outermost;
  std::vector<const protocol::SetInfo*> left;
  for (const protocol::SetInfo* set : rows) {
    const auto driver = outermost.find(set->parent());
    const bool is_node = driver != outermost.end();
    if (!is_node) left.push_back(set);
    if (client::is_dag_driver(*set)) {
      outermost[set->id()] = is_node ? driver->second : set->id();
    } else if (is_node) {
      NodeSets& nodes = dags[driver->second];
      const protocol::Counts& counts = set->counts();
      if (nodes.counts.held() == 0 &&
          (counts.held() > 0 || (counts.waiting() > 0 && nodes.kept_back == nullptr)))
        nodes.kept_back = set;
      protocol::add(nodes.counts, counts);
    }
  }
  rows = std::move(left);
  return dags;
}

/// Jobs, or for a DAG its nodes.
std::string done_of(Jobs& jobs, const protocol::SetInfo& set) {
  if (client::is_dag_driver(set)) {
    const Job driver = jobs.fetch({set.id(), 0});
    if (const auto nodes = ads::integer_of(driver.ad, "DAG_NodesTotal"))
      return fmt::format("{}/{}", ads::integer_of(driver.ad, "DAG_NodesDone").value_or(0), *nodes);
  }
  return fmt::format("{}/{}", set.job_count() - protocol::unfinished(set.counts()), set.job_count());
}

void list_sets(Jobs& jobs, const Arguments& arguments, const std::vector<std::string>& owners) {
  Listing listing{arguments,
                  {{"ID"},
                   {"OWNER", Align::left, Need::if_used},
                   {"STATE"},
                   {"DONE", Align::right},
                   {"RUNNING", Align::right, Need::if_used},
                   {"WAITING", Align::right, Need::if_used},
                   {"HELD", Align::right, Need::if_used},
                   {"FAILED", Align::right, Need::if_used},
                   {"AGE", Align::right, Need::if_room},
                   {"NAME", Align::left, Need::if_used},
                   {"COMMAND"}}};
  const Sets sets = sets_of(jobs.pool(), owners);
  const bool shows_owners = has_others(jobs.pool(), sets);
  SetReasons reasons{jobs, {{}, owners}};
  const Time now = jobs.now();
  std::vector<const protocol::SetInfo*> rows;
  for (const protocol::SetInfo& set : sets) rows.push_back(&set);
  const bool folds = listing.display().is_terminal() && !listing.is_json() && !arguments.has("all");
  const std::map<SetId, NodeSets> dags = folds ? fold_dags(rows) : std::map<SetId, NodeSets>{};
  for (const protocol::SetInfo* row : rows) {
    if (!listing.admit()) break;
    const protocol::SetInfo& set = *row;
    const auto dag = dags.find(set.id());
    const auto [counts, kept_back] = dag == dags.end() ? NodeSets{set.counts()} : dag->second;
    const std::string reason =
                          reasons.of(kept_back != nullptr && set.counts().held() == 0 ? *kept_back : set),
                      warning = reasons.warning(set);
    if (listing.is_json()) {
      listing.add(set_json(set, reason, warning));
      continue;
    }
    listing.add({{set_id(set)},
                 owner_cell(set, shows_owners),
                 state_cell(overall_phase(set.counts())),
                 {done_of(jobs, set)},
                 count_cell(counts.running(), state_style(protocol::RUNNING)),
                 count_cell(counts.waiting()),
                 count_cell(counts.held(), state_style(protocol::HELD)),
                 count_cell(counts.failed(), state_style(protocol::FAILED)),
                 {text::format_duration(
                     std::chrono::floor<std::chrono::seconds>(now - from_millis(set.submitted_at())))},
                 name_cell(set.name()),
                 command_cell(set.command(), set)},
                remark(reason, warning, counts.held() > 0));
  }
  listing.finish(if_empty(arguments), footer(sum_of(sets), listing.display()));
}

/// The row stands for `count` jobs from this one on.
void add_job_row(Listing& listing, Jobs& jobs, const Job& job, std::uint32_t count, term::Cell its_remark,
                 bool shows_owner) {
  const protocol::JobRecord& record = job.record;
  listing.add({{range_id({job.id.set, job.id.proc, job.id.proc + count})},
               owner_cell(job.set, shows_owner),
               state_cell(record.phase()),
               count_cell(count > 1 ? count : 0),
               {record.has_run() ? format_elapsed(run_time(record, jobs.now())) : ""},
               {jobs.is_on_cluster() && protocol::has_live_run(record) ? short_place(record) : ""},
               request_cell(job.ad, "Cpus"),
               request_cell(job.ad, "Memory"),
               request_cell(job.ad, "GPUs"),
               command_cell(short_command_line(job.ad), job.set)},
              std::move(its_remark));
}

/// Gathers jobs that are alike, so that one request asks why many of them wait.
class JobRows {
 public:
  JobRows(Listing& listing, Jobs& jobs, client::Allowances allowances, bool may_fold, bool shows_owners)
      : listing_{listing},
        jobs_{jobs},
        allowances_{std::move(allowances)},
        may_fold_{may_fold},
        shows_owners_{shows_owners} {}

  /// Returns false once the listing is full.
  bool add(const Stretch& stretch) {
    for (std::uint32_t proc = stretch.first(); proc < protocol::end_of(stretch) && !is_full_;) {
      if (!allowances_.admit(jobs_.info(stretch.set()))) break;
      Job first = jobs_.make({stretch.set(), proc}, stretch.record());
      const std::uint32_t count = jobs_.alike(first, stretch);
      if (first.record.phase() == protocol::WAITING)
        waiting_.MergeFrom(to_message({stretch.set(), proc, proc + 1}));
      gathered_.push_back({std::move(first), count});
      proc += count;
      allowances_.stop();
      if (gathered_.size() == most_gathered) flush();
    }
    return !is_full_;
  }

  void flush() {
    auto explanations = jobs_.explain(std::exchange(waiting_, {}));
    for (const Alike& alike : std::exchange(gathered_, {})) {
      if (!is_full_) list(alike, explanations[alike.first.id]);
      allowances_.stop();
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
      if (!allowances_.admit(set)) return;
      is_full_ = !listing_.admit();
      if (is_full_) return;
      const std::string warning = jobs_.warning(record);
      const std::string reason = record.phase() == protocol::WAITING
                                     ? jobs_.reason(why)
                                     : reason_and_remedy({id.set, id.proc + done}, record);
      why.clear_has_reservation();
      const Job job = done == 0 ? alike.first : jobs_.make({id.set, id.proc + done}, record);
      if (listing_.is_json()) {
        listing_.add(job_json(job, jobs_.now(), reason, warning));
      } else {
        add_job_row(listing_, jobs_, job, step, remark(reason, warning, record.phase() == protocol::HELD),
                    shows_owners_);
      }
    }
  }

  Listing& listing_;
  Jobs& jobs_;
  client::Allowances allowances_;
  bool may_fold_, shows_owners_;
  bool is_full_ = false;
  std::vector<Alike> gathered_;
  protocol::Selection waiting_;
};

Selection with_nodes(client::Pool& pool, const Selection& named) {
  Selection all = named;
  for (const auto& [id, set] : named.sets()) {
    if (!client::is_dag_driver(set)) continue;
    for (const protocol::SetInfo& node : client::descendants(pool, id)) all.add(node);
  }
  return all;
}

void list_jobs(Jobs& jobs, const Arguments& arguments, const std::vector<std::string>& owners) {
  const Selection selection = with_nodes(jobs.pool(), Selection::named(jobs.pool(), arguments.operands()));
  Listing listing{arguments,
                  {{"ID"},
                   {"OWNER", Align::left, Need::if_used},
                   {"STATE"},
                   {"JOBS", Align::right, Need::if_used},
                   {"TIME", Align::right, Need::if_used},
                   {"NODE", Align::left, Need::if_used},
                   {"CPUS", Align::right, Need::if_room},
                   {"MEMORY", Align::right, Need::if_room},
                   {"GPUS", Align::right, Need::if_used},
                   {"COMMAND"}}};
  Sets sets = selection.empty() ? sets_of(jobs.pool(), owners) : Sets{};
  for (const auto& [id, set] : selection.sets()) sets.push_back(set);
  const bool is_everyones = selection.empty() && owners.empty();
  JobRows rows{listing, jobs, is_everyones ? client::Allowances{jobs.pool()} : client::Allowances{},
               !listing.is_json() && !arguments.has("all"), has_others(jobs.pool(), sets)};
  client::for_each_stretch(jobs.pool(), client::Listing::queue, {selection.message(), owners},
                           [&](const Stretch& some) { return rows.add(some); });
  rows.flush();

  const std::string summary =
      footer(selection.empty() ? sum_of(sets) : jobs.count(selection), listing.display());
  listing.finish(selection.empty()
                     ? std::string{if_empty(arguments)}
                     : fmt::format("{}. `roost history {}` lists them.", summary, selection.ids()),
                 summary);
}

int queue(const Arguments& arguments) {
  if (chooses_users(arguments) && !arguments.operands().empty())
    throw arguments.misuse("give either ids or users");
  client::Pool pool;
  Jobs jobs{pool};
  const std::vector<std::string> owners = chosen_owners(arguments, pool, Whose::everyones);
  if (arguments.has("jobs") || !arguments.operands().empty()) {
    list_jobs(jobs, arguments, owners);
  } else {
    list_sets(jobs, arguments, owners);
  }
  return 0;
}

constexpr Flag flags[] = {
    {"jobs", "", "List jobs, not sets", 'j', "nobatch long"},
    {"all", "", "Every row, and each job on its own; otherwise a terminal gets the first 30 rows", 'a'},
    mine_flag,
    user_flag,
    limit_flag,
    json_flag,
};

constexpr Example examples[] = {
    {"roost queue", "A row for each set"},
    {"roost queue --mine", "Only your own, on a shared machine"},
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
        "a row that have the same state and requests are folded into one, which shows the first command. On "
        "a terminal a DAG's row stands for its nodes too.\n"
        "It lists every user's jobs, and names their owners if any are not yours.",
    .flags = flags,
    .examples = examples,
    .run = queue,
};

}  // namespace roost::cli
