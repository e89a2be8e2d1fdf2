#include <unistd.h>

#include <fmt/core.h>

#include "ads/values.h"
#include "cli/command_set.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/notifications.h"
#include "cli/reports.h"
#include "cli/request_flags.h"
#include "cli/scheduling_flags.h"
#include "cli/submit_dag.h"
#include "cli/wait.h"
#include "cli/wording.h"
#include "client/submitting.h"
#include "macro/expand.h"
#include "os/exists.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

submit::Description to_description(const Arguments& arguments, client::Pool& pool) {
  if (arguments.has("afresh")) throw arguments.misuse("--afresh is for a .dag file");
  submit::Description description;
  for (const std::string_view word : arguments.operands()) {
    // A file may have such a name too, as in runs/lr=0.1.sub.
    if (word.find('=') != std::string_view::npos && !os::exists(std::string{word})) {
      description.definitions.emplace_back(word);
    } else if (description.file) {
      throw arguments.misuse(
          fmt::format("submit one file at a time, not {} and {}", quote(*description.file), quote(word)));
    } else {
      description.file = word;
    }
  }
  if (!description.file) throw arguments.misuse("name a submit file, or - for standard input");

  for (const auto& [flag, value] : arguments.uses()) {
    if (flag == "set") description.appended.emplace_back(value);
    if (flag == "hold") description.appended.emplace_back("hold = true");
  }
  if (const auto name = name_in(arguments))
    description.appended.push_back("batch_name = " + macro::escape(*name));
  for (const auto& [name, value] : scheduling_commands(arguments, pool))
    description.appended.push_back(fmt::format("{} = {}", name, value));
  for (const auto& [name, value] : notify_commands(arguments))
    description.appended.push_back(fmt::format("{} = {}", name, value));
  return description;
}

void list_jobs(const Arguments& arguments, std::vector<client::Submitted> sets) {
  using term::Align;
  Listing listing{arguments,
                  {{"JOB"},
                   {"CPUS", Align::right},
                   {"MEMORY", Align::right},
                   {"GPUS", Align::right, term::Need::if_used},
                   {"FOLDER", Align::left, term::Need::if_room},
                   {"COMMAND"}}};
  std::uint64_t count = 0;
  for (auto& [set, submission] : sets) {
    count += set.job_count();
    const ads::JobAds ads{set, std::make_shared<const protocol::Submission>(std::move(submission))};
    for (std::uint32_t proc = 0; proc < set.job_count() && listing.admit(); ++proc) {
      const Job job{{set.id(), proc}, set, {}, ads.ad(proc, {})};
      if (listing.is_json()) {
        listing.add(job_json(job, current_time(), ""));
      } else {
        listing.add({{to_string(job.id)},
                     request_cell(job.ad, "Cpus"),
                     request_cell(job.ad, "Memory"),
                     request_cell(job.ad, "GPUs"),
                     {ads::string_of(job.ad, "Iwd")},
                     {short_command_line(job.ad)}});
      }
    }
  }
  listing.finish("It would queue no job.", fmt::format("It would queue {}.", text::counted(count, "job")));
}

int submit_file(const Arguments& arguments) {
  for (const char* other : {"dry-run", "hold"}) arguments.forbid_together("wait", other);
  if (arguments.has("all") && !arguments.has("dry-run")) throw arguments.misuse("--all is for --dry-run");
  client::Pool pool;
  std::vector<protocol::SetInfo> sets;
  if (names_dag(arguments)) {
    if (const auto driver = submit_dag(arguments, pool)) sets.push_back(*driver);
  } else if (arguments.has("dry-run")) {
    list_jobs(arguments, client::rehearse_file(to_description(arguments, pool)));
  } else {
    for (client::Submitted& submitted : client::submit_file(pool, to_description(arguments, pool)))
      sets.push_back(std::move(submitted.info));
  }
  if (arguments.has("dry-run")) return 0;

  const bool json = arguments.has("json");
  if (json && arguments.has("wait")) return wait_and_report(pool, Selection::of(sets), {.json = true});

  term::Output out{STDOUT_FILENO};
  if (json) {
    JsonList list{out};
    for (const protocol::SetInfo& set : sets) list.add(set_json(set));
    list.finish();
  } else {
    for (const protocol::SetInfo& set : sets) out.line(set_id(set));
  }
  out.flush();
  if (arguments.has("wait")) return wait_and_report(pool, Selection::of(sets), {});
  if (sets.size() == 1) hint_at_next_step(sets.front());
  return 0;
}

constexpr Flag flags[] = {
    {"wait", "", "Then do as `roost wait` does", 'w'},
    {"set", "KEY=VALUE", "A line that overrides the file's; may be repeated", 0, "append a"},
    name_flag,
    after_flag,
    after_any_flag,
    queue_flag,
    nice_flag,
    overflow_flag,
    max_running_flag,
    max_per_machine_flag,
    notify_flag,
    notify_on_flag,
    notify_command_flag,
    {"hold", "", "Start nothing until `roost release`"},
    {"afresh", "", "Run all of a DAG's nodes, though an earlier run has finished some", 0, "force f restart"},
    {"dry-run", "", "Check the file and list its jobs, but queue nothing"},
    {"all", "", "With --dry-run, every row; otherwise a terminal gets the first 30"},
    json_flag,
};

constexpr Example examples[] = {
    {"roost submit --wait sweep.sub", "Queue the file's jobs, and watch them finish"},
    {"roost submit sweep.sub rate=0.01", "Give $(rate) a value"},
    {"roost submit --set request_memory=8G sweep.sub", "Override a line, without editing the file"},
    {"roost submit --wait pipeline.dag", "Run a DAG, or resume one that has failed"},
};

}  // namespace

constexpr Command submit_command{
    .name = "submit",
    .summary = "Queue the jobs of an HTCondor submit file, or run a DAG",
    .operands = "FILE [NAME=VALUE...]",
    .description =
        "It prints the id of the new set. Either all of the jobs are queued or none is. NAME=VALUE defines "
        "a macro before the file is read, and the file - is standard input.\n"
        "A file whose name ends in .dag is a DAG. Its id is that of its driver, a job that submits each "
        "node in its turn.",
    .flags = flags,
    .examples = examples,
    .run = submit_file,
};

}  // namespace roost::cli
