#include "cli/dag_views.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "dag/graphviz.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using dag::NodeIndex;

constexpr NodeIndex no_node = std::numeric_limits<NodeIndex>::max();

/// Up to this many nodes, all are shown.
constexpr std::size_t largest_whole = 50;
constexpr std::size_t most_of_a_state = 8, shortest_fold = 3, deepest_indent = 8, most_subdags = 5;

/// A graph with one parent left to each node: the one that comes last.
class Tree {
 public:
  explicit Tree(const dag::Dag& dag)
      : parents_(dag.graph.vertex_count(), no_node), is_last_(dag.nodes.size()) {
    choose_parents(dag.graph);
    std::vector<std::vector<NodeIndex>> children(dag.nodes.size());
    std::vector<NodeIndex> pending;
    if (dag.final_node) pending.push_back(*dag.final_node);
    for (auto node = static_cast<NodeIndex>(dag.nodes.size()); node-- > 0;) {
      if (node != dag.final_node)
        (parents_[node] == no_node ? pending : children[parents_[node]]).push_back(node);
    }
    while (!pending.empty()) {
      const std::vector<NodeIndex>& below = children[rows_.emplace_back(pending.back())];
      pending.pop_back();
      if (!below.empty()) is_last_[below.front()] = true;
      pending.insert(pending.end(), below.begin(), below.end());
    }
    find_anchors();
  }

  /// From top to bottom.
  const std::vector<NodeIndex>& rows() const { return rows_; }
  NodeIndex parent(NodeIndex node) const { return parents_[node]; }

  /// Too deep to be indented: it stands in a plain list under its ancestor at the greatest depth.
  bool is_deep(NodeIndex node) const { return anchors_[node] != no_node; }

  /// The lines that lead to it.
  std::string branch(NodeIndex node) const {
    if (parents_[node] == no_node) return "";
    std::string lines = is_deep(node) ? ":  " : is_last_[node] ? "`- " : "|- ";
    for (NodeIndex above = is_deep(node) ? anchors_[node] : parents_[node]; parents_[above] != no_node;
         above = parents_[above])
      lines.insert(0, is_last_[above] ? "   " : "|  ");
    return lines;
  }

 private:
  void choose_parents(const dag::Graph& graph) {
    std::vector<std::size_t> turn(graph.vertex_count());
    for (std::size_t next = 0; const dag::Vertex vertex : graph.in_order()) {
      turn[vertex] = next++;
      if (graph.parents(vertex).empty()) continue;
      const dag::Vertex last =
          std::ranges::max(graph.parents(vertex), {}, [&](dag::Vertex each) { return turn[each]; });
      parents_[vertex] = graph.is_junction(last) ? parents_[last] : last;
    }
  }

  void find_anchors() {
    std::vector<std::size_t> depths(rows_.size());
    anchors_.assign(rows_.size(), no_node);
    for (const NodeIndex node : rows_) {
      const NodeIndex above = parents_[node];
      if (above == no_node) continue;
      depths[node] = depths[above] + 1;
      if (depths[node] > deepest_indent) anchors_[node] = is_deep(above) ? anchors_[above] : above;
    }
  }

  std::vector<NodeIndex> parents_, rows_, anchors_;
  std::vector<bool> is_last_;
};

/// The first few of each state, with their parents.
std::vector<bool> telling_nodes(const DagState& state, const Tree& tree) {
  std::vector<bool> is_shown(state.dag().nodes.size());
  NodeCounts seen;
  for (const NodeIndex node : tree.rows()) {
    const NodeState its = state.state(node);
    const bool is_dull = its == NodeState::succeeded || its == NodeState::blocked ||
                         its == NodeState::not_run || its == NodeState::ready;
    seen.add(its);
    if (seen.of(its) > (is_dull ? 2 : most_of_a_state)) continue;
    is_shown[node] = true;
    if (tree.parent(node) != no_node) is_shown[tree.parent(node)] = true;
  }
  return is_shown;
}

std::string other_parents(const dag::Dag& dag, const Tree& tree, NodeIndex node) {
  constexpr std::size_t most_named = 3;
  std::vector<NodeIndex> parents = dag.graph.parent_nodes(node, most_named + 2);
  if (!tree.is_deep(node)) std::erase(parents, tree.parent(node));
  std::vector<std::string_view> names;
  names.reserve(parents.size());
  for (const NodeIndex parent : parents)
    names.push_back(names.size() < most_named ? std::string_view{dag.nodes[parent].name} : "...");
  names.resize(std::min(names.size(), most_named + 1));
  return names.empty() ? "" : (tree.is_deep(node) ? "after " : "also after ") + text::join(names, ", ");
}

std::string remarks(const DagState& state, const Tree& tree, NodeIndex index) {
  const dag::Node& node = state.dag().nodes[index];
  const dag::NodeProgress& progress = state.progress().nodes[index];
  std::vector<std::string> parts{state.reason(index)};
  if (progress.retry > 0) parts.push_back(fmt::format("retry {} of {}", progress.retry, node.retries));
  if (node.description->kind == dag::Description::Kind::subdag)
    parts.push_back("runs " + node.description->text);
  if (node.role == dag::Node::Role::final) parts.emplace_back("the FINAL node");
  if (node.role == dag::Node::Role::service) parts.emplace_back("a SERVICE node");
  parts.push_back(other_parents(state.dag(), tree, index));
  std::erase(parts, "");
  return text::join(parts, "; ");
}

void print_nodes(term::Output& out, const DagState& state, bool in_full) {
  const dag::Dag& dag = state.dag();
  const Tree tree{dag};
  const bool folds = !in_full && dag.nodes.size() > largest_whole;
  const std::vector<bool> is_shown =
      folds ? telling_nodes(state, tree) : std::vector<bool>(dag.nodes.size(), true);

  term::Table table{out,
                    {{"NODE"},
                     {"STATE"},
                     {"JOB", term::Align::left, term::Need::if_used},
                     {"NOTE", term::Align::left, term::Need::if_used}}};
  const std::vector<NodeIndex>& rows = tree.rows();
  for (auto row = rows.begin(); row != rows.end();) {
    const auto next_shown = std::find_if(row, rows.end(), [&](NodeIndex node) { return is_shown[node]; });
    const auto hidden = static_cast<std::size_t>(next_shown - row);
    const std::string branch = tree.branch(*row);
    if (hidden < shortest_fold) {
      const NodeIndex node = *row++;
      table.add({{branch + dag.nodes[node].name},
                 state_cell(state.state(node)),
                 {state.id(node)},
                 {remarks(state, tree, node), term::Style::dim}});
      continue;
    }
    NodeCounts counts;
    while (row != next_shown) counts.add(state.state(*row++));
    table.add({{fmt::format("{}({} more)", branch, hidden), term::Style::dim},
               {},
               {},
               {counts.describe(), term::Style::dim}});
  }
  table.finish();
}

void print_with_subdags(term::Output& out, Jobs& jobs, const DagState& state, bool in_full,
                        std::size_t& subdags_left) {
  print_nodes(out, state, in_full);
  const std::vector<dag::Node>& nodes = state.dag().nodes;
  for (NodeIndex node = 0; node < nodes.size() && subdags_left > 0; ++node) {
    if (nodes[node].description->kind != dag::Description::Kind::subdag || state.set(node) == 0) continue;
    if (state.state(node) == NodeState::succeeded && !in_full) continue;
    const Selection driver = Selection::known(jobs.pool(), {state.set(node)});
    const auto inner =
        driver.empty() ? std::nullopt : DagState::if_known(jobs, driver.sets().begin()->second);
    if (!inner) continue;
    --subdags_left;
    out.line(fmt::format("\n{}  {}",
                         out.paint(term::Style::bold, text::printable("Sub-DAG " + nodes[node].name)),
                         inner->counts().describe()));
    print_with_subdags(out, jobs, *inner, in_full, subdags_left);
  }
}

std::string_view colour_of(NodeState state) {
  switch (state_cell(state).style) {
    case term::Style::green: return "palegreen";
    case term::Style::red: return "salmon";
    case term::Style::yellow: return "gold";
    case term::Style::cyan: return "lightskyblue";
    default: return state == NodeState::not_run || state == NodeState::cancelled ? "lightgrey" : "";
  }
}

}  // namespace

void print_tree(term::Output& out, Jobs& jobs, const DagState& state, bool in_full) {
  std::size_t subdags_left = in_full ? std::numeric_limits<std::size_t>::max() : most_subdags;
  print_with_subdags(out, jobs, state, in_full, subdags_left);
}

void list_node_troubles(term::Output& out, const DagState& state) {
  const std::size_t troubles = state.counts().of(NodeState::failed) + state.counts().of(NodeState::held);
  term::Table table{out, {{}, {}, {}}};
  std::size_t listed = 0;
  for (NodeIndex node = 0; listed < std::min(troubles, most_of_a_state); ++node) {
    if (state.state(node) != NodeState::failed && state.state(node) != NodeState::held) continue;
    table.add({{state.id(node)}, state_cell(state.state(node)), {"node " + state.dag().nodes[node].name}},
              {state.reason(node), term::Style::dim});
    ++listed;
  }
  table.finish();
  if (listed < troubles) out.line(fmt::format("and {} more", troubles - listed));
}

std::string to_graphviz(const DagState& state) {
  return dag::to_graphviz(state.dag(), [&](NodeIndex node) {
    return dag::Look{state_name(state.state(node)), colour_of(state.state(node))};
  });
}

}  // namespace roost::cli
