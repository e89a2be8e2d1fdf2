#include "cli/dag_state.h"

#include <fmt/core.h>

#include "ads/values.h"
#include "cli/wording.h"
#include "client/dags.h"
#include "dag/rescue.h"
#include "macro/input.h"
#include "protocol/phases.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using dag::NodeStatus;
using term::Style;

struct Wording {
  std::string_view name;
  Style style;
};

/// In the order of NodeState.
constexpr auto wordings = std::to_array<Wording>({
    {"running", Style::cyan},
    {"pre-script", Style::cyan},
    {"post-script", Style::cyan},
    {"waiting", Style::plain},
    {"held", Style::yellow},
    {"ready", Style::plain},
    {"blocked", Style::dim},
    {"failed", Style::red},
    {"cancelled", Style::dim},
    {"not-run", Style::dim},
    {"succeeded", Style::green},
});

/// A statement with a thousand parents and as many children would otherwise make a million names.
constexpr std::size_t most_parents_in_json = 100;

dag::Dag read_own_dag(Jobs& jobs, const Job& driver, const dag::Options& options) {
  // Reading it would run, as the reader, any command that its configuration includes.
  if (!jobs.pool().caller().owns(driver.set)) throw std::runtime_error{"only its owner sees a DAG's nodes"};
  try {
    return dag::read(options, ads::string_of(driver.ad, "Iwd"));
  } catch (const macro::Error& error) {
    const macro::Diagnostic& fault = error.diagnostic();
    throw std::runtime_error{(fault.position ? fault.position.file_and_line() + ": " : "") + fault.message};
  }
}

}  // namespace

std::string_view state_name(NodeState state) { return wordings[static_cast<std::size_t>(state)].name; }

term::Cell state_cell(NodeState state) {
  return {std::string{state_name(state)}, wordings[static_cast<std::size_t>(state)].style};
}

std::vector<std::pair<std::string, std::uint64_t>> NodeCounts::occurring() const {
  std::vector<std::pair<std::string, std::uint64_t>> found;
  for (std::size_t state = 0; state < counts_.size(); ++state) {
    if (counts_[state] > 0) found.emplace_back(wordings[state].name, counts_[state]);
  }
  return found;
}

std::string NodeCounts::describe() const {
  std::vector<std::string> parts;
  for (const auto& [state, count] : occurring()) parts.push_back(fmt::format("{} {}", count, state));
  return text::join(parts, ", ");
}

Json NodeCounts::json() const {
  Json::Members members;
  for (std::size_t state = 0; state < counts_.size(); ++state)
    members.emplace_back(wordings[state].name, counts_[state]);
  return Json::object(members);
}

DagState::DagState(Jobs& jobs, const Job& driver)
    : options_{client::options_of_driver(driver.ad)}, dag_{read_own_dag(jobs, driver, options_)} {
  read_progress(driver);
  protocol::Selection kept_back;
  for (protocol::SetInfo& set : client::descendants(jobs.pool(), driver.id.set)) {
    if (set.parent() != driver.id.set) continue;
    if (set.counts().waiting() + set.counts().held() > 0)
      kept_back.MergeFrom(to_message({set.id(), 0, set.job_count()}));
    queued_.emplace(set.id(), std::move(set));
  }
  if (!kept_back.ranges().empty()) {
    SetReasons reasons{jobs, kept_back};
    for (const protocol::JobRange& range : kept_back.ranges())
      obstacles_[range.set()] = reasons.of(queued_.at(range.set()));
  }
  const bool has_ended = protocol::is_finished(driver.record.phase());
  for (const dag::NodeProgress& node : progress_.nodes)
    counts_.add(states_.emplace_back(state_of(node, has_ended)));
}

std::optional<DagState> DagState::if_known(Jobs& jobs, const protocol::SetInfo& set) {
  if (!client::is_dag_driver(set)) return std::nullopt;
  const Job driver = jobs.fetch({set.id(), 0});
  try {
    return DagState{jobs, driver};
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

void DagState::read_progress(const Job& driver) {
  const std::string path =
      macro::resolve_path(ads::string_of(driver.ad, "Iwd"), dag::progress_path(options_));
  progress_ = dag::read_progress(path, dag_);
  if (progress_.driver == driver.id.set && progress_.submitted_at == driver.set.submitted_at()) return;
  if (progress_.submitted_at > driver.set.submitted_at())
    throw std::runtime_error{fmt::format("job {}.0 has run this DAG since", progress_.driver)};
  if (driver.record.has_run() && protocol::is_finished(driver.record.phase()))
    throw std::runtime_error{fmt::format("{} does not tell of this run", path)};

  // Its driver has yet to begin.
  progress_ = {.nodes = std::vector<dag::NodeProgress>(dag_.nodes.size())};
  for (dag::NodeIndex node = 0; node < dag_.nodes.size(); ++node) {
    if (dag_.graph.parents(node).empty() && node != dag_.final_node)
      progress_.nodes[node].status = NodeStatus::ready;
  }
}

NodeState DagState::state_of(const dag::NodeProgress& node, bool has_ended) const {
  if (node.status == NodeStatus::done) return NodeState::succeeded;
  if (node.status == NodeStatus::failed) return NodeState::failed;
  if (node.status == NodeStatus::futile) return NodeState::not_run;
  if (has_ended) return node.set != 0 ? NodeState::cancelled : NodeState::not_run;
  if (node.status == NodeStatus::unready) return NodeState::blocked;
  if (node.status == NodeStatus::ready) return NodeState::ready;
  if (node.status == NodeStatus::pre) return NodeState::pre_script;
  if (node.status == NodeStatus::post) return NodeState::post_script;
  // The jobs of a set that has left the queue have ended, and the driver is about to hear of it.
  const auto set = queued_.find(node.set);
  const protocol::Phase phase =
      set == queued_.end() ? protocol::RUNNING : overall_phase(set->second.counts());
  return phase == protocol::WAITING ? NodeState::waiting
         : phase == protocol::HELD  ? NodeState::held
                                    : NodeState::running;
}

std::string DagState::reason(dag::NodeIndex node) const {
  const auto obstacle = obstacles_.find(set(node));
  return obstacle != obstacles_.end() && !obstacle->second.empty() ? obstacle->second
                                                                   : progress_.nodes[node].reason;
}

std::string DagState::id(dag::NodeIndex node) const {
  if (set(node) == 0) return "";
  return progress_.nodes[node].jobs > 1 ? std::to_string(set(node)) : to_string({set(node), 0});
}

Json DagState::json() const {
  std::vector<Json> nodes;
  for (dag::NodeIndex node = 0; node < dag_.nodes.size(); ++node) {
    std::vector<Json> parents;
    for (const dag::NodeIndex parent : dag_.graph.parent_nodes(node, most_parents_in_json))
      parents.emplace_back(dag_.nodes[parent].name);
    nodes.push_back(Json::object({
        {"name", dag_.nodes[node].name},
        {"state", state_name(state(node))},
        {"id", Json::unless_empty(id(node))},
        {"is_dag", Json::boolean(dag_.nodes[node].description->kind == dag::Description::Kind::subdag)},
        {"retry", progress_.nodes[node].retry},
        {"reason", Json::unless_empty(reason(node))},
        {"parents", Json::array(parents)},
    }));
  }
  return Json::object({{"files", Json::array({options_.files.begin(), options_.files.end()})},
                       {"resumed_from", Json::unless_empty(progress_.starting_point)},
                       {"node_count", dag_.nodes.size()},
                       {"counts", counts_.json()},
                       {"nodes", Json::array(nodes)}});
}

NodeJobs::NodeJobs(client::Pool& pool, SetId driver) {
  for (const protocol::SetInfo& set : client::descendants(pool, driver)) {
    if (client::is_dag_driver(set)) continue;
    selection.add(set);
    protocol::add(counts, set.counts());
  }
}

}  // namespace roost::cli
