#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/prerequisites.h"
#include "ads/slot_ads.h"
#include "ads/values.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/dag_views.h"
#include "cli/notifications.h"
#include "cli/outlets.h"
#include "cli/relay.h"
#include "cli/reports.h"
#include "cli/requests.h"
#include "cli/whereabouts.h"
#include "cli/wording.h"
#include "client/cards.h"
#include "client/dags.h"
#include "protocol/phases.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using term::Style;

/// Labelled lines. Unlike a table's, they are never cut: this is where people come for the whole of a path.
class Facts {
 public:
  Facts(term::Output& out, Time now) : out_{out}, now_{now} {}

  void title(std::string_view what, protocol::Phase phase) {
    out_.line(fmt::format("{}  {}", out_.paint(Style::bold, what),
                          out_.paint(state_style(phase), state_name(phase))));
  }

  /// Leaves out what is empty.
  void add(std::string_view label, std::string_view value) {
    if (value.empty()) return;
    out_.line(
        fmt::format("  {} {}", out_.paint(Style::dim, fmt::format("{:10}", label)), text::printable(value)));
  }

  void add_time(std::string_view label, std::int64_t millis) {
    if (millis == 0) return;
    const auto age = std::chrono::floor<std::chrono::seconds>(now_ - from_millis(millis));
    add(label, fmt::format("{} ({} ago)", format_time(millis), text::format_duration(age)));
  }

 private:
  term::Output& out_;
  Time now_;
};

std::string requests(const classad::Ad& job) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : requests_of(job)) {
    if (amount != 0) parts.push_back(fmt::format("{} {}", name, format_request(job, name)));
  }
  if (const auto limit = ads::integer_of(job, "AllowedExecuteDuration")) {
    parts.push_back("time " + text::format_duration(std::chrono::seconds{*limit}));
  }
  if (const auto priority = ads::integer_of(job, "JobPrio"); priority.value_or(0) != 0) {
    parts.push_back(fmt::format("priority {}", *priority));
  }
  const ads::Gang gang = ads::gang_of(job);
  if (gang.size == 1) return text::join(parts, ", ");
  return fmt::format("{} {}, each with {}", gang.size, gang.is_spread ? "nodes" : "slots",
                     text::join(parts, ", "));
}

std::string place(const protocol::Run& run) {
  std::string where = run.node();
  for (const protocol::Resource& resource : run.booked()) {
    if (resource.ids().empty()) continue;
    where += fmt::format(", {} {}", resource_name(resource.name()), text::join(resource.ids(), ","));
  }
  return where;
}

std::string usage(const launch::Usage& used) {
  if (used.peak_memory_kib() == 0) return "";
  return fmt::format(
      "{} of CPU time, {} of memory at most{}",
      format_elapsed(Duration{used.user_cpu_ms() + used.system_cpu_ms()}),
      text::format_size(used.peak_memory_kib(), text::SizeUnit::kib),
      used.peak_threads() == 0 ? "" : ", up to " + text::counted(used.peak_threads(), "thread"));
}

/// "0 (NVIDIA A100), 8G of it"
std::string cards(const protocol::Run& run, const protocol::Node& node) {
  const protocol::Resource* booked = ads::find_resource(run.booked(), "GPUs");
  std::vector<std::string> parts;
  for (int index = 0; booked != nullptr && index < booked->ids_size(); ++index) {
    const protocol::Card* card = client::find_card(node, booked->ids(index));
    const bool has_model = card != nullptr && !card->model().empty();
    if (!has_model && booked->part() == 0) continue;
    std::string& part = parts.emplace_back(client::card_label(node, booked->ids(index)));
    if (has_model) part += fmt::format(" ({})", card->model());
    if (booked->part() == 0) continue;
    const std::int64_t mib = index < run.gpus().shares_mib_size() ? run.gpus().shares_mib(index) : 0;
    part += ", a share of " + (mib > 0 ? format_amount("Memory", mib) : format_fraction(booked->part()));
  }
  return text::join(parts, "; ");
}

std::string gpu_usage(const launch::Usage& used) {
  if (used.gpu_ms() == 0 && used.peak_gpu_memory_mib() == 0) return "";
  return fmt::format("{} of GPU time, {} of GPU memory at most", format_elapsed(Duration{used.gpu_ms()}),
                     format_amount("Memory", used.peak_gpu_memory_mib()));
}

std::string learned_booking(const Job& job) {
  const std::int64_t mib = ads::amount_of(job.record.run().booked(), "Memory");
  if (mib == 0 || !has_auto_memory(job.ad)) return "";
  return format_amount("Memory", mib) + " of memory, which roost adjusts as it learns what the program needs";
}

std::string traffic(const launch::Usage& used) {
  if (used.peak_memory_kib() == 0) return "";
  return fmt::format("{} read from storage, {} written",
                     text::format_size(used.bytes_read(), text::SizeUnit::byte),
                     text::format_size(used.bytes_written(), text::SizeUnit::byte));
}

/// In the kernel's numbers and notation: "0-3,8".
std::string cores(const launch::Confinement& confinement) {
  std::vector<std::uint32_t> cpus{confinement.cpus().begin(), confinement.cpus().end()};
  std::ranges::sort(cpus);
  std::vector<std::string> spans;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    spans.push_back(first == last ? std::to_string(cpus[first])
                                  : fmt::format("{}-{}", cpus[first], cpus[last]));
  }
  return text::join(spans, ",") + (cpus.empty() || confinement.is_pinned() ? "" : ", shared with other jobs");
}

void add_scheduling(Facts& facts, const classad::Ad& job) {
  facts.add("Queue", ads::string_of(job, "BatchQueue"));
  facts.add("After", ads::string_of(job, ads::after_success));
  facts.add("After any", ads::string_of(job, ads::after_any_end));
  facts.add("On start", ads::string_of(job, ads::after_start));
  facts.add("On failure", ads::string_of(job, ads::after_failure));
}

void add_notifications(Facts& facts, client::Pool& pool, const Job& job) {
  if (!pool.caller().owns(job.set)) return;
  facts.add("Notifies", describe_wishes(job.ad));
  facts.add("Not sent", failed_notice(pool.home(), job.set.id()));
}

std::string folder_of(Jobs& jobs, const Job& job) {
  return ads::string_of(job.ad, "Iwd") + (jobs.is_on_cluster() ? ", as seen from " + job.set.host() : "");
}

void add_places(Facts& facts, const protocol::JobRecord& record) {
  const protocol::Run& run = record.run();
  facts.add("Machine", place(run));
  if (!record.mates().empty()) {
    facts.add("Gang",
              fmt::format("{}, on {}", text::counted(static_cast<std::size_t>(ads::ranks_of(record)), "slot"),
                          text::join(nodes_of_run(record), ", ")));
  }
  if (run.state().apart() == launch::RunState::EVERYTHING)
    facts.add("Files", fmt::format("transferred, since {} does not share the folder", run.node()));
  facts.add("Lost", loss_of(record));
}

std::string allocation_of(Jobs& jobs, const protocol::Run& run) {
  if (run.allocation() == 0) return "";
  const protocol::Allocation* allocation = find_allocation(jobs.pool_info().overflow(), run.allocation());
  if (allocation == nullptr) return "an allocation on another cluster";
  return fmt::format("through {}, in that cluster's job {}{}{}", allocation->outlet(), allocation->job(),
                     allocation->host().empty() ? "" : " on ", allocation->host());
}

void show_job(term::Output& out, Jobs& jobs, const Job& job) {
  const client::Caller& caller = jobs.pool().caller();
  const auto& [id, set, record, ad] = job;
  Facts facts{out, jobs.now()};
  facts.title("Job " + to_string(id), record.phase());
  facts.add("Reason", jobs.reason(job));
  facts.add("Warning", jobs.warning(record));
  if (!caller.owns(set)) facts.add("Owner", set.owner());
  facts.add("Name", ads::string_of(ad, "JobBatchName"));
  if (const std::string node = ads::string_of(ad, "DAGNodeName"); !node.empty() && set.parent() != 0)
    facts.add("Node", fmt::format("{}, of DAG {}.0", node, set.parent()));
  facts.add("Command", command_line(ad));
  if (set.is_interactive()) {
    const bool can_attach = caller.owns(set) && !protocol::is_finished(record.phase());
    facts.add("Kind", can_attach ? fmt::format("interactive; `roost attach {}` goes to it", to_string(id))
                                 : "interactive");
  }
  facts.add("Folder", folder_of(jobs, job));
  facts.add("Asks for", requests(ad));
  add_scheduling(facts, ad);
  add_notifications(facts, jobs.pool(), job);
  facts.add_time("Submitted", set.submitted_at());
  if (record.has_run()) {
    facts.add_time("Started", record.run().started_at());
    add_places(facts, record);
    facts.add("Overflow", allocation_of(jobs, record.run()));
    facts.add("Cores", cores(record.run().confinement()));
    if (ads::amount_of(record.run().booked(), "GPUs") > 0)
      facts.add("GPU", cards(record.run(), client::node_named(jobs.pool_info(), record.run().node())));
    facts.add("Booked", learned_booking(job));
    facts.add("Run time", format_elapsed(run_time(record, jobs.now())) +
                              (record.starts() > 1 ? fmt::format(" over {} starts", record.starts()) : ""));
    const launch::Usage used = ads::usage_of(record);
    facts.add("Used", usage(used));
    facts.add("GPU use", gpu_usage(used));
    facts.add("I/O", traffic(used));
  }
  facts.add("Failed on", text::join(record.failed_on(), ", "));
  facts.add("Last run", setback_of(record));
  if (protocol::is_finished(record.phase())) facts.add_time("Finished", record.phase_since());
  if (record.phase() == protocol::SUCCEEDED)
    facts.add("Exit", fmt::format("status {}", record.exit().code()));
  if (!caller.speaks_for(set)) return;
  facts.add("Output", stream_path(job, Stream::output));
  facts.add("Error", stream_path(job, Stream::error));
  facts.add("Event log", ads::path_of(ad, "UserLog"));
}

void show_set(term::Output& out, Jobs& jobs, const protocol::SetInfo& set, SetReasons& reasons) {
  const Job first = jobs.fetch({set.id(), 0});
  Facts facts{out, jobs.now()};
  facts.title("Set " + set_id(set), overall_phase(set.counts()));
  facts.add("Jobs", fmt::format("{}: {}", set.job_count(), describe(set.counts())));
  facts.add("Reason", reasons.of(set));
  facts.add("Warning", reasons.warning(set));
  if (!jobs.pool().caller().owns(set)) facts.add("Owner", set.owner());
  facts.add("Name", set.name());
  facts.add("First job", command_line(first.ad));
  facts.add("Folder", folder_of(jobs, first));
  facts.add("Asks for", requests(first.ad));
  add_scheduling(facts, first.ad);
  add_notifications(facts, jobs.pool(), first);
  facts.add_time("Submitted", set.submitted_at());
  facts.add_time("Finished", set.finished_at());
  if (set.counts().failed() > 0 || set.counts().held() > 0) out.line();
  list_troubles(out, jobs, Selection::of({&set, 1}), set.counts());
}

void show_dag(term::Output& out, Jobs& jobs, const Job& driver, bool in_full) {
  std::optional<DagState> state;
  std::string nodes;
  try {
    state.emplace(jobs, driver);
    nodes = fmt::format("{}: {}", state->dag().nodes.size(), state->counts().describe());
  } catch (const std::runtime_error& error) {
    nodes = fmt::format("unknown: {}", error.what());
  }
  Facts facts{out, jobs.now()};
  facts.title("DAG " + to_string(driver.id), driver.record.phase());
  facts.add("Nodes", nodes);
  facts.add("Reason", jobs.reason(driver));
  if (!jobs.pool().caller().owns(driver.set)) facts.add("Owner", driver.set.owner());
  facts.add("Name", ads::string_of(driver.ad, "JobBatchName"));
  state ? facts.add("File", text::join(state->options().files, ", "))
        : facts.add("Command", command_line(driver.ad));
  facts.add("Folder", folder_of(jobs, driver));
  add_scheduling(facts, driver.ad);
  add_notifications(facts, jobs.pool(), driver);
  facts.add_time("Submitted", driver.set.submitted_at());
  facts.add_time("Finished", driver.set.finished_at());
  if (!state) return;
  facts.add("Resumed", state->progress().starting_point);
  facts.add("Log", dag::SideFiles{state->options()}.debug);
  out.line();
  print_tree(out, jobs, *state, in_full);
}

int show(const Arguments& arguments) {
  arguments.forbid_together("dot", "json");
  client::Pool pool;
  const auto& ids = arguments.operands();
  if (ids.size() > 1)
    throw arguments.misuse("name one job or set; `roost queue` and `roost history` list many");
  const Selection selection = ids.empty() ? Selection::latest(pool) : Selection::named(pool, ids);
  if (selection.empty()) throw no_jobs_yet(pool);
  if (selection.sets().size() > 1 || (selection.job_count() > 1 && !selection.has_whole_sets())) {
    throw arguments.misuse(fmt::format("name one job or set, not {}", selection.ids()));
  }

  Jobs jobs{pool};
  term::Output out{STDOUT_FILENO};
  const protocol::SetInfo& set = selection.sets().begin()->second;
  const bool is_dag = client::is_dag_driver(set);
  if (arguments.has("dot")) {
    if (!is_dag) throw arguments.misuse(fmt::format("--dot draws a DAG, and {} is none", selection.ids()));
    out.write(to_graphviz(DagState{jobs, jobs.fetch({set.id(), 0})}));
  } else if (selection.job_count() == 1) {
    const Job job = jobs.fetch({set.id(), selection.ranges().front().first});
    if (arguments.has("json")) {
      const std::optional<DagState> dag = DagState::if_known(jobs, set);
      out.line(
          job_json(job, jobs.now(), jobs.reason(job), jobs.warning(job.record), dag ? dag->json() : Json{})
              .text());
    } else if (is_dag) {
      show_dag(out, jobs, job, arguments.has("all"));
    } else {
      show_job(out, jobs, job);
    }
  } else {
    SetReasons reasons{jobs, selection.message()};
    if (arguments.has("json")) {
      out.line(set_json(set, reasons.of(set), reasons.warning(set)).text());
    } else {
      show_set(out, jobs, set, reasons);
    }
  }
  out.flush();
  return 0;
}

constexpr Flag flags[] = {
    {"all", "", "Every node of a large DAG, and the nodes of every sub-DAG", 'a'},
    {"dot", "", "Write a DAG for Graphviz, with each node's state", 0, "graphviz graph"},
    json_flag,
};

constexpr Example examples[] = {
    {"roost show 12.3", "One job: its command, files, times and use of memory"},
    {"roost show 12", "A set, with the jobs that failed or are held"},
    {"roost show --dot 12 | dot -Tsvg > dag.svg", "Draw a DAG"},
    {"roost show --json 12.3 | jq .exit_code", "One fact, for a script"},
};

}  // namespace

constexpr Command show_command{
    .name = "show",
    .elsewhere = "info inspect describe detail",
    .summary = "Give the details of one job, set or DAG",
    .operands = "[ID]",
    .description =
        "Without an id, it is your latest set. A set of one job is shown as that job, and a DAG as a tree of "
        "its nodes.",
    .flags = flags,
    .examples = examples,
    .run = show,
};

}  // namespace roost::cli
