#include "dagman/reports.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "classad/expr.h"
#include "dag/graphviz.h"
#include "dagman/side_file.h"
#include "model/version.h"
#include "os/exists.h"
#include "text/calendar.h"
#include "text/strings.h"

namespace roost::dagman {
namespace {

using namespace std::chrono_literals;

constexpr Duration counts_interval = 500ms, least_interval = 1s, dot_interval = 5s;
/// A report waits this many times as long as it took.
constexpr int least_rest = 20;

/// For each NodeStatus, with DAGMan's labels.
constexpr auto looks = std::to_array<dag::Look>({{"(I)"},
                                                 {"(I)"},
                                                 {"(Pre)", "lightblue"},
                                                 {"(R)", "lightblue"},
                                                 {"(Post)", "lightblue"},
                                                 {"(Done)", "palegreen"},
                                                 {"(E)", "salmon"},
                                                 {"(I)", "lightgrey"}});

std::string string_value(std::string_view text) { return classad::unparse(classad::Value{text}); }

std::string time_value(Time time) {
  return fmt::format("{}; /* \"{}\" */", to_seconds(time),
                     text::calendar_time("%a %b %e %H:%M:%S %Y", to_millis(time)));
}

/// The status file gives the DAG a node's status.
std::string dag_status_value(const dag::Progress& progress) {
  if (!progress.exit_status) return "3; /* \"STATUS_SUBMITTED ()\" */";
  if (progress.exit_status == 0) return "5; /* \"STATUS_DONE (success)\" */";
  return fmt::format("6; /* \"STATUS_ERROR ({})\" */", progress.status == DagStatus::removed   ? "removed"
                                                       : progress.status == DagStatus::aborted ? "aborted"
                                                                                               : "failed");
}

std::string node_status_ad(const std::string& name, const dag::NodeProgress& node, const Census& census) {
  const auto found = census.sets().find(node.set);
  const Census::Jobs none, &jobs = node.status == NodeStatus::queued ? found->second : none;
  std::string_view details = node.status == NodeStatus::futile ? "Had an ancestor node fail" : "";
  if (node.status == NodeStatus::failed) details = node.reason;
  if (node.status == NodeStatus::queued)
    details = std::ranges::count(jobs.phases, std::uint8_t{protocol::RUNNING}) > 0 ? "not_idle" : "idle";
  return fmt::format(
      "[\n  Type = \"NodeStatus\";\n  Node = {};\n  NodeStatus = {}; /* \"{}\" */\n  StatusDetails = {};\n"
      "  RetryCount = {};\n  JobProcsQueued = {};\n  JobProcsHeld = {};\n]\n",
      string_value(name), static_cast<int>(node.status), name_of(node.status), string_value(details),
      node.retry, jobs.unfinished, jobs.held);
}

std::uint32_t rescue_number(std::string_view starting_point) {
  constexpr std::string_view mark = ".rescue";
  const std::size_t at = starting_point.rfind(mark);
  return at == std::string_view::npos
             ? 0
             : text::to_number<std::uint32_t>(starting_point.substr(at + mark.size())).value_or(0);
}

}  // namespace

template <typename Report>
std::optional<Time> Reports::Pace::keep(Time now, Duration interval, const Report& report) {
  // The second is after a step of the clock.
  if (is_stale && (now >= next || now < next - 100 * interval)) {
    is_stale = false;
    report();
    next = now + std::max(interval, (current_time() - now) * least_rest);
  }
  return is_stale ? std::optional{next} : std::nullopt;
}

Reports::Reports(const dag::Options& options, const dag::Dag& dag, const Plan& plan, PoolLink& pool,
                 Diary& diary, DebugLog& log)
    : options_{options}, dag_{dag}, plan_{plan}, pool_{pool}, diary_{diary}, log_{log} {}

void Reports::note_change() {
  counts_.is_stale = statuses_.is_stale = true;
  if (dag_.dot_file && dag_.dot_file->is_updated) dot_.is_stale = true;
}

std::optional<Time> Reports::update(Time now) {
  std::optional<Time> next = counts_.keep(now, counts_interval, [&] { publish_counts(now); });
  if (const std::optional<dag::StatusFile>& file = dag_.status_file) {
    next = sooner(next, statuses_.keep(now, std::max<Duration>(file->least_interval, least_interval), [&] {
      write_statuses(now);
      statuses_.is_stale = file->is_always_updated;
    }));
  }
  return dag_.dot_file ? sooner(next, dot_.keep(now, dot_interval, [&] { write_dot(); })) : next;
}

void Reports::finish(SetId parent, Time now) {
  publish_counts(now);
  if (dag_.status_file) write_statuses(now);
  if (dag_.dot_file && dot_.is_stale) write_dot();
  write_metrics(parent, now);
}

void Reports::write(const std::string& path, std::string_view text) {
  if (const std::error_code error = rewrite_file(path, text))
    log_.say(DebugLog::error, fmt::format("Warning: cannot write {}: {}", path, error.message()));
}

void Reports::publish_counts(Time now) {
  using enum NodeStatus;
  const Census::Totals& jobs = plan_.census().totals();
  const Attributes counts{{"DAG_Status", static_cast<int>(plan_.status())},
                          {"DAG_InRecovery", 0},
                          {"DAG_NodesTotal", plan_.node_count()},
                          {"DAG_NodesDone", plan_.count(done)},
                          {"DAG_NodesPrerun", plan_.count(pre)},
                          {"DAG_NodesQueued", plan_.count(queued)},
                          {"DAG_NodesPostrun", plan_.count(post)},
                          {"DAG_NodesReady", plan_.count(ready)},
                          {"DAG_NodesUnready", plan_.count(unready)},
                          {"DAG_NodesFailed", plan_.count(failed)},
                          {"DAG_NodesFutile", plan_.count(futile)},
                          {"DAG_JobsSubmitted", jobs.submitted},
                          {"DAG_JobsIdle", jobs.idle - jobs.held},
                          {"DAG_JobsHeld", jobs.held},
                          {"DAG_JobsRunning", jobs.running},
                          {"DAG_JobsCompleted", jobs.completed}};
  if (counts == published_) return;
  Attributes edits = counts;
  edits.emplace_back("DAG_AdUpdateTime", to_seconds(now));
  // Only once, or a user's edit of them could be overwritten.
  if (const dag::Throttles& most = plan_.throttles(); published_.empty()) {
    edits.insert(edits.end(), {{"DAGMan_MaxJobs", most.jobs},
                               {"DAGMan_MaxIdle", most.idle},
                               {"DAGMan_MaxPreScripts", most.pre},
                               {"DAGMan_MaxPostScripts", most.post},
                               {"DAGMan_MaxHoldScripts", most.hold}});
  }
  diary_.tell_counts(plan_);
  diary_.flush();
  if (pool_.edit(edits)) published_ = counts;
}

void Reports::write_statuses(Time now) {
  using enum NodeStatus;
  const dag::Progress& progress = plan_.progress();
  std::vector<std::string> files;
  files.reserve(options_.files.size());
  for (const std::string& file : options_.files) files.push_back(string_value(file));
  std::string text = fmt::format(
      "[\n  Type = \"DagStatus\";\n  DagFiles = {{\n    {}\n  }};\n  Timestamp = {}\n  DagStatus = {}\n"
      "  NodesTotal = {};\n  NodesDone = {};\n  NodesPre = {};\n  NodesQueued = {};\n  NodesPost = {};\n"
      "  NodesReady = {};\n  NodesUnready = {};\n  NodesFutile = {};\n  NodesFailed = {};\n"
      "  JobProcsHeld = {};\n  JobProcsIdle = {}; /* includes held */\n]\n",
      text::join(files, ",\n    "), time_value(now), dag_status_value(progress), plan_.node_count(),
      plan_.count(done), plan_.count(pre), plan_.count(queued), plan_.count(post), plan_.count(ready),
      plan_.count(unready), plan_.count(futile), plan_.count(failed), plan_.census().totals().held,
      plan_.census().totals().idle);
  for (NodeIndex node = 0; node < dag_.nodes.size(); ++node)
    text += node_status_ad(dag_.nodes[node].name, progress.nodes[node], plan_.census());
  text += fmt::format(
      "[\n  Type = \"StatusEnd\";\n  EndTime = {}\n  NextUpdate = {}\n]\n", time_value(now),
      progress.exit_status ? "0; /* \"none\" */" : time_value(now + dag_.status_file->least_interval));
  write(dag_.status_file->path, text);
}

void Reports::write_dot() {
  const dag::DotFile& file = *dag_.dot_file;
  std::string header;
  try {
    if (!file.header.empty()) header = os::read_file(file.header);
  } catch (const std::system_error& error) {
    log_.say(DebugLog::error, fmt::format("Warning: {}", error.what()));
  }
  const auto numbered = [&] { return fmt::format("{}.{}", file.path, dot_number_); };
  while (!file.is_overwritten && os::exists(numbered())) ++dot_number_;
  const auto look = [&](NodeIndex node) {
    return looks[static_cast<std::size_t>(plan_.progress().nodes[node].status)];
  };
  write(file.is_overwritten ? file.path : numbered(), dag::to_graphviz(dag_, look, header));
}

void Reports::write_metrics(SetId parent, Time now) {
  struct {
    std::uint32_t all = 0, failed = 0, succeeded = 0;
  } jobs, subdags;
  const dag::Progress& progress = plan_.progress();
  for (NodeIndex index = 0; index < dag_.nodes.size(); ++index) {
    const dag::Node& node = dag_.nodes[index];
    if (node.role == dag::Node::Role::service) continue;
    auto& tally = node.description->kind == dag::Description::Kind::subdag ? subdags : jobs;
    ++tally.all;
    if (progress.nodes[index].status == NodeStatus::failed) ++tally.failed;
    if (progress.nodes[index].status == NodeStatus::done && !node.is_done) ++tally.succeeded;
  }
  const auto seconds = [](std::int64_t millis) {
    return fmt::format("{}.{:03}", millis / 1000, millis % 1000);
  };
  const std::string path = dag::SideFiles{options_}.metrics;
  write(path,
        fmt::format(R"({{
    "client":"condor_dagman",
    "version":"{}",
    "type":"metrics",
    "start_time":{},
    "end_time":{},
    "duration":{},
    "exitcode":{},
    "dagman_id":"{}",
    "parent_dagman_id":"{}",
    "rescue_dag_number":{},
    "jobs":{},
    "jobs_failed":{},
    "jobs_succeeded":{},
    "dag_jobs":{},
    "dag_jobs_failed":{},
    "dag_jobs_succeeded":{},
    "total_jobs":{},
    "total_jobs_run":{},
    "DagStatus":{}
}}
)",
                    condor_version, seconds(progress.started_at), seconds(to_millis(now)),
                    seconds(std::max<std::int64_t>(to_millis(now) - progress.started_at, 0)),
                    progress.exit_status.value_or(exit_failed), progress.driver,
                    parent == 0 ? "" : std::to_string(parent), rescue_number(progress.starting_point),
                    jobs.all, jobs.failed, jobs.succeeded, subdags.all, subdags.failed, subdags.succeeded,
                    jobs.all + subdags.all, jobs.failed + jobs.succeeded + subdags.failed + subdags.succeeded,
                    static_cast<int>(progress.status)));
  log_.say(DebugLog::normal, fmt::format("Wrote metrics file {}.", path));
}

}  // namespace roost::dagman
