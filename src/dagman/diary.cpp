#include "dagman/diary.h"

#include <algorithm>
#include <array>
#include <tuple>

#include <fmt/core.h>

#include "dagman/side_file.h"
#include "os/file.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::dagman {
namespace {

using Kind = Happening::Kind;
using enum DebugLog::Level;

constexpr const char* stamp_format = "%m/%d/%y %H:%M:%S";

std::string long_id(JobId job) { return fmt::format("({}.{}.0)", job.set, job.proc); }
std::string short_id(JobId job) { return job.set == 0 ? "-" : to_string(job); }

std::string outcome(int result) {
  return result == 0  ? "completed successfully"
         : result > 0 ? fmt::format("failed with status {}", result)
                      : fmt::format("failed with signal {}", -result);
}

std::string post_script_event(const Happening& ended, std::string_view node) {
  return fmt::format("016 ({:03}.000.000) {} POST Script terminated.\n\t{}\n    DAG Node: {}\n...\n",
                     ended.job.set, text::calendar_time("%Y-%m-%d %H:%M:%S", to_millis(current_time())),
                     ended.result >= 0 ? fmt::format("(1) Normal termination (return value {})", ended.result)
                                       : fmt::format("(0) Abnormal termination (signal {})", -ended.result),
                     text::printable(node));
}

}  // namespace

std::string_view name_of(DagStatus status) {
  constexpr std::array names{"DAG_STATUS_OK",    "DAG_STATUS_ERROR", "DAG_STATUS_NODE_FAILED",
                             "DAG_STATUS_ABORT", "DAG_STATUS_RM",    "DAG_STATUS_CYCLE",
                             "DAG_STATUS_HALTED"};
  return names[static_cast<std::size_t>(status)];
}

std::string_view name_of(NodeStatus status) {
  constexpr std::array names{"STATUS_NOT_READY", "STATUS_READY", "STATUS_PRERUN", "STATUS_SUBMITTED",
                             "STATUS_POSTRUN",   "STATUS_DONE",  "STATUS_ERROR",  "STATUS_FUTILE"};
  return names[static_cast<std::size_t>(status)];
}

void DebugLog::say(Level level, std::string_view text) {
  if (level > level_) return;
  const std::string stamp = text::calendar_time(stamp_format, to_millis(current_time()));
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::size_t indent = line.starts_with('\t') ? 1 : 0;
    unwritten_ +=
        fmt::format("{} {}{}\n", stamp, line.substr(0, indent), text::printable(line.substr(indent)));
  }
}

void DebugLog::flush() { std::ignore = append_to_file(path_, std::exchange(unwritten_, {})); }

Diary::Diary(const dag::Options& options, const dag::Dag& dag, DebugLog& log)
    : dag_{dag}, log_{log}, nodes_log_{dag::SideFiles{options}.nodes_log} {
  if (!dag.jobstate_log.empty()) find_earlier_tries();
}

void Diary::find_earlier_tries() try {
  const std::string earlier = os::read_file(dag_.jobstate_log);
  for (const std::string_view line : text::split(earlier, "\n")) {
    const std::vector<std::string_view> fields = text::split(line, " ");
    if (fields.size() > 2 && fields[1] == "INTERNAL" && line.find("DAGMAN_FINISHED") != line.npos)
      tries_.clear();
    const auto sequence = fields.size() == 7 ? text::to_number<std::uint64_t>(fields[6]) : std::nullopt;
    if (!sequence) continue;
    last_sequence_ = std::max(last_sequence_, *sequence);
    const std::optional<NodeIndex> node = dag_.find(fields[1]);
    if (node) tries_[*node] = {*sequence, std::string{fields[4]}};
  }
} catch (const std::system_error&) {
  return;  // There are none.
}

void Diary::tell_of_driver(std::string_view what) {
  if (!dag_.jobstate_log.empty())
    unwritten_states_ += fmt::format("{} INTERNAL *** {} ***\n", to_seconds(current_time()), what);
}

void Diary::add_state(const Happening& what, std::string_view event, std::string_view id) {
  if (dag_.jobstate_log.empty()) return;
  Try& latest = tries_[what.node];
  if (latest.sequence == 0) latest.sequence = ++last_sequence_;
  unwritten_states_ +=
      fmt::format("{} {} {} {} {} - {}\n", to_seconds(current_time()), dag_.nodes[what.node].name, event, id,
                  latest.tag.empty() ? "-" : latest.tag, latest.sequence);
}

void Diary::tell_of_script(const Happening& what) {
  const std::string& name = dag_.nodes[what.node].name;
  const char* kind = name_of(what.script);
  const auto add = [&](std::string_view event) {
    if (what.script != ScriptKind::hold)
      add_state(what, fmt::format("{}_SCRIPT_{}", kind, event), short_id(what.job));
  };
  if (what.kind == Kind::script_started) {
    log_.say(normal, fmt::format("Running {} script of Node {}...", kind, name));
    return add("STARTED");
  }
  if (what.kind == Kind::script_deferred) {
    return log_.say(
        normal,
        fmt::format("Deferring {} script of Node {} for {} seconds (exit status was {})...", kind, name,
                    script_of(dag_, {what.node, what.script}).deferral->delay.count(), what.result));
  }
  log_.say(normal, fmt::format("{} Script of node {} {}{}", kind, name, outcome(what.result),
                               what.result == 0 ? "." : ""));
  if (what.script == ScriptKind::post) add("TERMINATED");
  if (what.script == ScriptKind::post && what.job.set != 0)
    unwritten_events_ += post_script_event(what, name);
  add(what.result == 0 ? "SUCCESS" : "FAILURE");
}

void Diary::tell_of_job(const Happening& what, std::string_view event) {
  const std::string& name = dag_.nodes[what.node].name;
  const std::string stamp = text::calendar_time(stamp_format, to_millis(current_time()));
  for (JobId job = what.job; job.proc < what.job.proc + what.jobs; ++job.proc) {
    log_.say(verbose,
             fmt::format("Event: ULOG_{} for HTCondor Node {} {} {{{}}}", event, name, long_id(job), stamp));
    if (what.kind == Kind::terminated)
      log_.say(normal, fmt::format("Node {} job proc {} {}.", name, long_id(job), outcome(what.result)));
    add_state(what, event, short_id(job));
  }
  if (what.kind == Kind::held) log_.say(normal, "  Hold reason: " + text::printable(what.reason));
}

void Diary::tell_of_node(const Happening& what) {
  const dag::Node& node = dag_.nodes[what.node];
  switch (what.kind) {
    case Kind::skipped:
      log_.say(normal,
               fmt::format("PRE_SKIP return value {} indicates we are done (successfully) with node {}",
                           what.result, node.name));
      return add_state(what, "PRESKIP", "-");
    case Kind::submit_failed:
      log_.say(error, fmt::format("ERROR: submit attempt failed for node {}\n{}", node.name, what.reason));
      return add_state(what, "SUBMIT_FAILURE", "-");
    case Kind::jobs_ended:
      log_.say(normal, fmt::format("Node {} job completed", node.name));
      return add_state(what, what.result == 0 ? "JOB_SUCCESS" : "JOB_FAILURE", std::to_string(what.result));
    case Kind::retrying:
      if (tries_.contains(what.node)) tries_[what.node].sequence = 0;
      return log_.say(
          normal, fmt::format("Retrying node {} (retry #{} of {})...", node.name, what.retry, node.retries));
    case Kind::failed: return log_.say(error, fmt::format("Node {} failed: {}", node.name, what.reason));
    default:
      return log_.say(
          error, fmt::format("Aborting DAG because we got the ABORT exit value from node {}", node.name));
  }
}

void Diary::tell(std::span<const Happening> happenings) {
  for (const Happening& what : happenings) {
    switch (what.kind) {
      case Kind::script_started:
      case Kind::script_deferred:
      case Kind::script_ended: tell_of_script(what); break;
      case Kind::submitted:
        log_.say(normal, fmt::format("Submitting HTCondor Node {} job(s)...\n\tassigned HTCondor ID {}",
                                     dag_.nodes[what.node].name, long_id(what.job)));
        tell_of_job(what, "SUBMIT");
        break;
      case Kind::executing: tell_of_job(what, "EXECUTE"); break;
      case Kind::evicted: tell_of_job(what, "JOB_EVICTED"); break;
      case Kind::held: tell_of_job(what, "JOB_HELD"); break;
      case Kind::released: tell_of_job(what, "JOB_RELEASED"); break;
      case Kind::terminated: tell_of_job(what, "JOB_TERMINATED"); break;
      case Kind::removed: tell_of_job(what, "JOB_ABORTED"); break;
      default: tell_of_node(what);
    }
  }
}

void Diary::tell_counts(const Plan& plan) {
  using enum NodeStatus;
  log_.say(verbose, fmt::format("DAG status: {} ({})\n"
                                "Of {} nodes total:\n"
                                " Done     Pre   Queued    Post   Ready   Un-Ready   Failed   Futile\n"
                                "  ===     ===      ===     ===     ===        ===      ===      ===\n"
                                "{:5} {:7} {:8} {:7} {:7} {:10} {:8} {:8}\n"
                                "{} job proc(s) currently held",
                                static_cast<int>(plan.status()), name_of(plan.status()), plan.node_count(),
                                plan.count(done), plan.count(pre), plan.count(queued), plan.count(post),
                                plan.count(ready), plan.count(unready), plan.count(failed),
                                plan.count(futile), plan.census().totals().held));
}

void Diary::tell_failures(const Plan& plan) {
  if (plan.count(NodeStatus::failed) == 0) return;
  log_.say(error, "ERROR: the following job(s) failed:");
  for (NodeIndex index = 0; index < dag_.nodes.size(); ++index) {
    const dag::NodeProgress& state = plan.progress().nodes[index];
    if (state.status != NodeStatus::failed) continue;
    const dag::Description& description = *dag_.nodes[index].description;
    const bool is_inline = description.kind == dag::Description::Kind::inline_text;
    log_.say(error,
             fmt::format("---------------------- Job ----------------------\n"
                         "      Node Name: {}\n"
                         "    Node Status: STATUS_ERROR\n"
                         "          Error: {}\n"
                         "Job Submit File: {}\n"
                         "          Retry: {}\n"
                         " HTCondor Job ID: {}",
                         dag_.nodes[index].name, state.reason,
                         is_inline ? description.position.file_and_line() : description.text, state.retry,
                         state.set == 0 ? "[not yet submitted]" : long_id({state.set, state.jobs - 1})));
  }
  log_.say(error, "--------------------------------------- <END>");
}

/// These files are only for others to read, so one that cannot be written must not stop the DAG.
void Diary::flush() {
  log_.flush();
  std::ignore = append_to_file(dag_.jobstate_log, std::exchange(unwritten_states_, {}));
  std::ignore = append_to_file(nodes_log_, std::exchange(unwritten_events_, {}));
}

}  // namespace roost::dagman
