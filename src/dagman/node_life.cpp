// One node's way: PRE script, jobs, POST script, and perhaps all of them again.
#include <fmt/core.h>

#include "dagman/plan.h"
#include "model/codes.h"
#include "protocol/phases.h"
#include "text/printable.h"

namespace roost::dagman {
namespace {

using Kind = Happening::Kind;

constexpr std::size_t longest_reason = 2000;

/// Empty for a success.
std::string describe(std::string_view what, int result) {
  if (result == 0) return {};
  if (result == removed_from_queue) return fmt::format("{} was removed", what);
  return result < 0 ? fmt::format("{} died on signal {}", what, -result)
                    : fmt::format("{} failed with status {}", what, result);
}

std::string exit_codes_of(const Census::Jobs& jobs) {
  std::string codes;
  for (const auto& [code, count] : jobs.exit_codes)
    codes += fmt::format("{}{}:{}", codes.empty() ? "" : ",", code, count);
  return codes;
}

bool has_room(std::int64_t present, std::uint32_t most) { return most == 0 || present < most; }

}  // namespace

Happening& Plan::note(Kind kind, NodeIndex node, int result) {
  const dag::NodeProgress& state = progress_.nodes[node];
  return effects_.happenings.emplace_back(
      Happening{.kind = kind, .node = node, .retry = state.retry, .job = {state.set, 0}, .result = result});
}

void Plan::begin(NodeIndex node, bool goes_first) {
  if (is_stopped(node)) return;
  dag::NodeProgress& state = progress_.nodes[node];
  state = {.status = state.status, .retry = state.retry};
  if (state.retry == 0 && dag_.save_points.contains(node)) effects_.save_points.push_back(node);
  dag_.nodes[node].pre ? await_script({node, ScriptKind::pre}) : line_up(node, goes_first);
}

void Plan::line_up(NodeIndex node, bool goes_first) {
  set_status(node, NodeStatus::ready);
  if (is_stopped(node)) return;
  is_ordinary(node) ? line_.add(node, goes_first) : unthrottled_.push_back(node);
}

void Plan::await_script(ScriptRun run) {
  if (run.kind != ScriptKind::hold)
    set_status(run.node, run.kind == ScriptKind::pre ? NodeStatus::pre : NodeStatus::post);
  scripts(run.kind).waiting.push_back(run.node);
}

std::optional<Time> Plan::next_deadline() const {
  return deferred_.empty() ? std::nullopt : std::optional{deferred_.begin()->first};
}

std::optional<ScriptRun> Plan::next_script(Time now) {
  for (; !deferred_.empty() && deferred_.begin()->first <= now; deferred_.erase(deferred_.begin()))
    scripts(deferred_.begin()->second.kind).waiting.push_back(deferred_.begin()->second.node);
  for (const auto& [kind, most] : {std::pair{ScriptKind::post, most_.post},
                                   {ScriptKind::hold, most_.hold},
                                   {ScriptKind::pre, most_.pre}}) {
    auto& [waiting, running] = scripts(kind);
    if (waiting.empty() || !has_room(running, most) || (kind == ScriptKind::pre && is_halted_)) continue;
    const ScriptRun run{waiting.front(), kind};
    waiting.pop_front();
    ++running;
    note(Kind::script_started, run.node).script = kind;
    return run;
  }
  return std::nullopt;
}

void Plan::on_script_ended(ScriptRun run, int result, const std::string& trouble, Time now) {
  if (is_stopped(run.node)) return;
  --scripts(run.kind).running;
  const std::optional<dag::Script::Deferral>& deferral = script_of(dag_, run).deferral;
  if (!deferral || deferral->status != result) return after_script(run, result, trouble);
  note(Kind::script_deferred, run.node, result).script = run.kind;
  deferred_.emplace(now + deferral->delay, run);
}

void Plan::after_script(ScriptRun run, int result, const std::string& trouble) {
  Happening& ended = note(Kind::script_ended, run.node, result);
  ended.script = run.kind;
  const std::string what = fmt::format("{} Script", name_of(run.kind));
  std::string reason = ended.reason =
      trouble.empty() ? describe(what, result) : text::printable(what + " could not be run: " + trouble);
  if (run.kind == ScriptKind::pre) return after_pre(run.node, result, std::move(reason));
  if (run.kind == ScriptKind::hold) return;
  const std::string& earlier = progress_.nodes[run.node].reason;
  conclude(run.node, result, earlier.empty() || result == 0 ? reason : earlier + " and " + reason);
}

void Plan::after_pre(NodeIndex node, int result, std::string reason) {
  const dag::Node& definition = dag_.nodes[node];
  progress_.nodes[node].pre_result = result;
  if (aborts(node, result) && result != 0) return conclude(node, result, std::move(reason));
  if (result == 0) return line_up(node, progress_.nodes[node].retry > 0 && dag_.settings.retries_node_first);
  if (result == definition.pre_skip) {
    note(Kind::skipped, node, result);
    return conclude(node, 0, {});
  }
  if (definition.post && dag_.settings.always_runs_post)
    return conclude_jobs(node, skipped_for_pre, std::move(reason));
  conclude(node, result, std::move(reason));
}

std::optional<NodeIndex> Plan::next_to_submit(std::uint32_t jobs_gathered) {
  // A full queue is topped up by a tenth at a time, which saves most of the submits.
  const std::uint32_t most_idle = jobs_gathered == 0 ? most_.idle - most_.idle / 10 : most_.idle;
  while (!is_halted_) {
    std::optional<NodeIndex> node;
    if (!unthrottled_.empty()) {
      node = unthrottled_.front();
      unthrottled_.pop_front();
    } else if (!progress_.stopped_with && has_room(line_.seated(), most_.jobs) &&
               has_room(census_.totals().idle + jobs_gathered, most_idle)) {
      node = line_.take();
    }
    if (!node || !dag_.nodes[*node].is_noop) return node;
    unseat(*node);
    note(Kind::jobs_ended, *node);
    conclude_jobs(*node, 0, {});
  }
  return std::nullopt;
}

void Plan::unseat(NodeIndex node) {
  if (is_ordinary(node)) line_.unseat(node);
}

void Plan::put_back(NodeIndex node) {
  unseat(node);
  line_up(node, true);
}

void Plan::on_submitted(NodeIndex node, SetId set, std::uint32_t jobs) {
  progress_.nodes[node].set = progress_.last_set = set;
  progress_.nodes[node].jobs = jobs;
  set_status(node, NodeStatus::queued);
  census_.add(set, node, jobs, true);
  note(Kind::submitted, node).jobs = jobs;
  if (is_stopped(node)) effects_.removals.push_back(set);
}

void Plan::on_submit_failed(NodeIndex node, std::string reason) {
  unseat(node);
  note(Kind::submit_failed, node).reason = reason;
  // As in DAGMan, it is not retried.
  progress_.nodes[node].retry = dag_.nodes[node].retries;
  reason.resize(std::min({reason.size(), reason.find('\n'), longest_reason}));
  conclude_jobs(node, not_submitted, "Job submit failed: " + text::printable(reason));
}

void Plan::note_move(NodeIndex node, const protocol::Stretch& news, const Census::Move& move) {
  const protocol::JobRecord& record = news.record();
  const auto tell = [&](Kind kind, int result = 0) -> Happening& {
    Happening& happening = note(kind, node, result);
    happening.job.proc = move.first;
    happening.jobs = move.count;
    return happening;
  };
  if (protocol::is_finished(record.phase())) {
    const int result = result_of(record);
    tell(result == removed_from_queue ? Kind::removed : Kind::terminated, result);
  } else if (!move.from) {
    return;  // An earlier driver has seen to that.
  } else if (record.phase() == protocol::RUNNING && move.from != protocol::SUSPENDED) {
    tell(Kind::executing);
  } else if (record.phase() == protocol::WAITING) {
    tell(move.from == protocol::HELD ? Kind::released : Kind::evicted);
  } else if (record.phase() == protocol::HELD &&
             HoldCode{record.hold().code()} != HoldCode::submitted_on_hold) {
    tell(Kind::held).reason = record.hold().reason();
    if (dag_.nodes[node].hold && !is_stopped(node)) await_script({node, ScriptKind::hold});
    if (!has_room(record.holds(), dag_.settings.max_job_holds)) effects_.removals.push_back(news.set());
  }
}

void Plan::after_jobs(SetId set) {
  const Census::Jobs jobs = census_.extract(set);
  const int result = jobs.failure.value_or(0);
  dag::NodeProgress& state = progress_.nodes[jobs.node];
  state.removed_jobs = jobs.removed;
  state.exit_codes = exit_codes_of(jobs);
  unseat(jobs.node);
  note(Kind::jobs_ended, jobs.node, result);
  const bool is_subdag = dag_.nodes[jobs.node].description->kind == dag::Description::Kind::subdag;
  conclude_jobs(jobs.node, result, describe(is_subdag ? "Sub-DAG" : "Job", result));
}

void Plan::conclude_jobs(NodeIndex node, int result, std::string reason) {
  const bool has_post = dag_.nodes[node].post != nullptr;
  if (is_stopped(node) && (has_post || result == removed_from_queue)) return interrupt(node);
  progress_.nodes[node].jobs_result = result;
  if (!has_post) return conclude(node, result, std::move(reason));
  progress_.nodes[node].reason = std::move(reason);
  await_script({node, ScriptKind::post});
}

bool Plan::aborts(NodeIndex node, int result) const {
  const std::optional<dag::Node::Abort>& abort = dag_.nodes[node].abort;
  return abort && abort->on_status == result && !progress_.stopped_with;
}

/// `result` is that of the part that ran last.
void Plan::conclude(NodeIndex node, int result, std::string reason) {
  const dag::Node& definition = dag_.nodes[node];
  dag::NodeProgress& state = progress_.nodes[node];
  const bool is_abort = aborts(node, result);
  if (result != 0 && state.retry < definition.retries && result != definition.unless_exit && !is_abort &&
      !is_stopped(node)) {
    ++state.retry;
    note(Kind::retrying, node, result);
    return begin(node, dag_.settings.retries_node_first);
  }
  state.reason = std::move(reason);
  set_status(node, result == 0 ? NodeStatus::done : NodeStatus::failed);
  if (result != 0) note(Kind::failed, node, result).reason = state.reason;
  if (is_abort) {
    note(Kind::aborts_dag, node, result);
    const int exit_status = definition.abort->returns.value_or(result) & 0xff;
    stop(exit_status == 0 ? DagStatus::ok : DagStatus::aborted, exit_status);
  }
  result == 0 ? release_children(node) : doom_descendants(node);
}

/// It has not failed, and is to run from its start when the DAG is submitted again.
void Plan::interrupt(NodeIndex node) {
  progress_.nodes[node].reason = "Stopped with the DAG";
  set_status(node, NodeStatus::ready);
}

}  // namespace roost::dagman
