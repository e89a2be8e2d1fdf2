// The graph, and the DAG as a whole: how it is taken up, stopped and ended.
#include "dagman/plan.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "submit/limits.h"
#include "text/strings.h"

namespace roost::dagman {

using Role = dag::Node::Role;

namespace {

/// A damaged FILE.progress may give a node jobs of which no news can come. `sets` are those that are taken.
bool has_own_jobs(const dag::NodeProgress& node, std::set<SetId>& sets) {
  return node.jobs > 0 && node.jobs <= submit::max_jobs && sets.insert(node.set).second;
}

}  // namespace

Plan::Plan(const dag::Dag& dag, dag::Progress progress)
    : dag_{dag},
      progress_{std::move(progress)},
      most_{dag.settings.most},
      awaited_(dag.graph.vertex_count()),
      is_doomed_(dag.graph.vertex_count()),
      has_changed_(dag.nodes.size()),
      line_{dag} {
  const auto nodes = static_cast<NodeIndex>(dag.nodes.size());
  for (dag::Vertex vertex = 0; vertex < awaited_.size(); ++vertex) {
    const bool is_gated = vertex < nodes && vertex != dag.provisioner && vertex != dag.final_node;
    awaited_[vertex] = static_cast<std::uint32_t>(dag.graph.parents(vertex).size()) + (is_gated ? 1 : 0);
  }
  std::vector<NodeIndex> begun;
  std::set<SetId> sets{0, progress_.driver};
  for (NodeIndex node = 0; node < nodes; ++node) {
    NodeStatus& status = progress_.nodes[node].status;
    if (dag.nodes[node].is_done) status = NodeStatus::done;
    if (status == NodeStatus::futile) status = NodeStatus::unready;
    if (status == NodeStatus::queued && !has_own_jobs(progress_.nodes[node], sets))
      status = NodeStatus::ready;
    if (status != NodeStatus::unready) begun.push_back(node);
    if (dag.nodes[node].role != Role::service) ++counts_[static_cast<std::size_t>(status)];
  }
  for (const NodeIndex node : begun) restore(node);
  if (dag.provisioner && progress_.nodes[*dag.provisioner].status == NodeStatus::unready) {
    begin(*dag.provisioner, false);
  } else if (!dag.provisioner) {
    open_gate();
  }
  // Last, since any of these may stop the DAG.
  for (const NodeIndex node : begun) {
    const dag::NodeProgress& state = progress_.nodes[node];
    if (!state.script_result) continue;
    after_script({node, state.status == NodeStatus::pre ? ScriptKind::pre : ScriptKind::post},
                 *state.script_result, {});
  }
}

void Plan::restore(NodeIndex node) {
  dag::NodeProgress& state = progress_.nodes[node];
  const bool is_pre = state.status == NodeStatus::pre, is_post = state.status == NodeStatus::post;
  // The DAG file may have been edited meanwhile.
  const dag::Script* script = is_pre ? dag_.nodes[node].pre : is_post ? dag_.nodes[node].post : nullptr;
  if (!(is_pre || is_post) || (script && script->deferral && script->deferral->status == state.script_result))
    state.script_result.reset();
  if ((is_pre || is_post) && !script) state.script_result = is_pre ? 0 : state.jobs_result;

  switch (state.status) {
    case NodeStatus::ready: return line_up(node, false);
    case NodeStatus::pre:
    case NodeStatus::post:
      if (is_stopped(node)) return interrupt(node);
      if (!state.script_result) await_script({node, is_pre ? ScriptKind::pre : ScriptKind::post});
      return;
    case NodeStatus::queued:
      census_.add(state.set, node, state.jobs, false);
      if (is_ordinary(node)) line_.seat(node);
      if (is_stopped(node)) effects_.removals.push_back(state.set);
      return;
    case NodeStatus::done: return release_children(node);
    default: return doom_descendants(node);
  }
}

std::uint32_t Plan::node_count() const { return std::accumulate(counts_.begin(), counts_.end(), 0U); }

DagStatus Plan::status() const {
  if (progress_.stopped_with) return progress_.status;
  return is_halted_                      ? DagStatus::halted
         : count(NodeStatus::failed) > 0 ? DagStatus::node_failed
                                         : DagStatus::ok;
}

void Plan::set_status(NodeIndex node, NodeStatus status) {
  dag::NodeProgress& state = progress_.nodes[node];
  if (dag_.nodes[node].role != Role::service) {
    --counts_[static_cast<std::size_t>(state.status)];
    ++counts_[static_cast<std::size_t>(status)];
  }
  state.status = status;
  state.script_result.reset();
  if (!has_changed_[node]) effects_.changed.push_back(node);
  has_changed_[node] = true;
}

void Plan::release(dag::Vertex vertex) {
  if (--awaited_[vertex] > 0) return;
  if (dag_.graph.is_junction(vertex)) return release_children(vertex);
  if (progress_.nodes[vertex].status == NodeStatus::unready) begin(vertex, dag_.settings.submits_depth_first);
}

void Plan::release_children(dag::Vertex vertex) {
  if (vertex == dag_.provisioner) open_gate();
  for (const dag::Vertex child : dag_.graph.children(vertex)) release(child);
}

void Plan::open_gate() {
  if (std::exchange(is_gate_open_, true)) return;
  for (NodeIndex node = 0; node < dag_.nodes.size(); ++node) {
    const bool is_gated = node != dag_.provisioner && node != dag_.final_node;
    if (is_gated && --awaited_[node] == 0 && progress_.nodes[node].status == NodeStatus::unready)
      begin(node, false);
  }
}

void Plan::doom_descendants(NodeIndex node) {
  for (std::vector<dag::Vertex> left{node}; !left.empty();) {
    const dag::Vertex parent = left.back();
    left.pop_back();
    for (const dag::Vertex child : dag_.graph.children(parent)) {
      const bool is_node = !dag_.graph.is_junction(child);
      if (is_doomed_[child] || (is_node && progress_.nodes[child].status != NodeStatus::unready)) continue;
      is_doomed_[child] = true;
      if (is_node) set_status(child, NodeStatus::futile);
      left.push_back(child);
    }
  }
}

/// As in DAGMan, condor_qedit changes the throttles of a DAG that runs.
void Plan::heed_edits(const protocol::JobRecord& driver) {
  const std::pair<const char*, std::uint32_t*> throttles[] = {{"DAGMan_MaxJobs", &most_.jobs},
                                                              {"DAGMan_MaxIdle", &most_.idle},
                                                              {"DAGMan_MaxPreScripts", &most_.pre},
                                                              {"DAGMan_MaxPostScripts", &most_.post},
                                                              {"DAGMan_MaxHoldScripts", &most_.hold}};
  for (const protocol::Attribute& edit : driver.edits()) {
    for (const auto& [name, most] : throttles) {
      if (text::equal_ignoring_case(edit.name(), name))
        *most = text::to_number<std::uint32_t>(edit.expression()).value_or(*most);
    }
  }
}

void Plan::on_news(const protocol::Stretch& news) {
  if (news.set() == progress_.driver) {
    heed_edits(news.record());
    if (news.record().phase() == protocol::CANCELLING) on_removal();
    return;
  }
  const auto found = census_.sets().find(news.set());
  if (found == census_.sets().end()) return;
  const Census::Jobs& jobs = found->second;
  const auto says_provisioned = [](const protocol::Attribute& edit) {
    return text::equal_ignoring_case(edit.name(), "ProvisionerState") && edit.expression() == "2";
  };
  if (jobs.node == dag_.provisioner && std::ranges::any_of(news.record().edits(), says_provisioned))
    open_gate();

  const bool had_failed = jobs.failure.has_value();
  for (const Census::Move& move : census_.take(news)) note_move(jobs.node, news, move);
  if (jobs.unfinished == 0) return after_jobs(news.set());
  if (jobs.failure && !had_failed) effects_.removals.push_back(news.set());
}

void Plan::on_removal() {
  if (progress_.status != DagStatus::removed) stop(DagStatus::removed, exit_removed);
}

/// The FINAL node goes on, or begins once the others' jobs have gone.
void Plan::stop(DagStatus why, int exit_status) {
  progress_.status = why;
  progress_.stopped_with = exit_status;
  effects_.has_new_status = true;
  if (dag_.final_node && progress_.nodes[*dag_.final_node].status != NodeStatus::unready) return;

  effects_.kills_scripts = true;
  scripts_ = {};
  deferred_.clear();
  unthrottled_.clear();
  for (NodeIndex node = 0; node < dag_.nodes.size(); ++node) {
    const NodeStatus status = progress_.nodes[node].status;
    if (status == NodeStatus::pre || status == NodeStatus::post) interrupt(node);
  }
  for (const auto& [set, jobs] : census_.sets()) effects_.removals.push_back(set);
}

bool Plan::is_stopped(NodeIndex node) const { return progress_.stopped_with && node != dag_.final_node; }

bool Plan::is_under_way() const {
  if (count(NodeStatus::queued) + count(NodeStatus::post) > 0) return true;
  if (progress_.stopped_with) return false;
  if (is_halted_) return scripts_[static_cast<std::size_t>(ScriptKind::pre)].running > 0;
  return count(NodeStatus::pre) + count(NodeStatus::ready) > 0;
}

void Plan::advance(bool is_halted) {
  const NodeStatus last = dag_.final_node ? progress_.nodes[*dag_.final_node].status : NodeStatus::unready;
  if (last != NodeStatus::unready) {
    is_halted_ = false;
    if (last == NodeStatus::done) end(0);
    if (last != NodeStatus::failed) return;
    // Otherwise it was written before the FINAL node began.
    effects_.writes_rescue = count(NodeStatus::done) + 1 == node_count() || progress_.stopped_with == 0;
    return end(exit_failed);
  }
  is_halted_ = is_halted;
  if (is_under_way()) return;
  if (!progress_.stopped_with && count(NodeStatus::pre) + count(NodeStatus::ready) > 0)
    stop(DagStatus::halted, exit_failed);
  is_halted_ = false;
  const bool is_all_done = count(NodeStatus::done) + (dag_.final_node ? 1 : 0) == node_count();
  const int exit_status = progress_.stopped_with.value_or(is_all_done ? 0 : exit_failed);
  effects_.writes_rescue = exit_status != 0;
  dag_.final_node ? begin(*dag_.final_node, false) : end(exit_status);
}

void Plan::end(int exit_status) {
  progress_.status = status();
  progress_.exit_status = exit_status;
  effects_.has_new_status = true;
  for (const auto& [set, service] : census_.sets()) {
    effects_.removals.push_back(set);
    set_status(service.node, NodeStatus::done);
  }
}

Effects Plan::take_effects() {
  for (const NodeIndex node : effects_.changed) has_changed_[node] = false;
  return std::exchange(effects_, {});
}

}  // namespace roost::dagman
