#include "dag/dependencies.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

namespace roost::dag {
namespace {

/// "A -> B -> A", without the middle of a long one.
std::string describe(const std::vector<Vertex>& cycle, const std::vector<Node>& nodes) {
  constexpr std::size_t shown_at_each_end = 6;
  std::string path;
  for (std::size_t step = 0; step < cycle.size(); ++step) {
    if (step == shown_at_each_end && cycle.size() > 2 * shown_at_each_end + 1) {
      path += fmt::format("({} more) -> ", cycle.size() - 2 * shown_at_each_end);
      step = cycle.size() - shown_at_each_end;
    }
    path += nodes[cycle[step]].name + " -> ";
  }
  return path + nodes[cycle.front()].name;
}

}  // namespace

void Dependencies::add(std::span<const NodeIndex> parents, std::span<const NodeIndex> children,
                       const Statement& cause) {
  if (parents.empty() || children.empty()) return;
  causes_.push_back({edges_.size(), &cause});
  for (const NodeIndex parent : parents) has_child_[parent] = true;
  for (const NodeIndex child : children) has_parent_[child] = true;

  if (parents.size() * children.size() > parents.size() + children.size()) {
    const auto junction = static_cast<Vertex>(has_parent_.size() + junctions_++);
    for (const NodeIndex parent : parents) edges_.push_back({parent, junction});
    for (const NodeIndex child : children) edges_.push_back({junction, child});
    return;
  }
  for (const NodeIndex parent : parents) {
    for (const NodeIndex child : children) edges_.push_back({parent, child});
  }
}

Graph Dependencies::to_graph(const std::vector<Node>& nodes) const {
  Graph graph{nodes.size(), junctions_, edges_};
  if (std::vector<Vertex> cycle = graph.find_cycle(); !cycle.empty()) refuse(std::move(cycle), nodes);
  return graph;
}

void Dependencies::refuse(std::vector<Vertex> cycle, const std::vector<Node>& nodes) const {
  std::set<Graph::Edge> unseen;
  for (std::size_t step = 0; step < cycle.size(); ++step)
    unseen.insert({cycle[step], cycle[(step + 1) % cycle.size()]});
  std::size_t closing = 0;
  while (unseen.erase(edges_[closing]) == 0 || !unseen.empty()) ++closing;
  const Cause& cause = *std::prev(std::ranges::upper_bound(causes_, closing, {}, &Cause::first_edge));

  std::ranges::rotate(cycle, std::ranges::find(cycle, edges_[closing].child));
  std::erase_if(cycle, [&](Vertex vertex) { return vertex >= nodes.size(); });
  const Line& line = cause.statement->line;
  throw macro::Error{line.origin->position_of(line.text), "this closes a cycle: " + describe(cycle, nodes),
                     "a node cannot wait for itself, so drop one of these dependencies", line.text.size()};
}

}  // namespace roost::dag
