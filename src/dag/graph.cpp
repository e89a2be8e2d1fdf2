#include "dag/graph.h"

#include <algorithm>
#include <numeric>

namespace roost::dag {

Graph::Graph(std::size_t nodes, std::size_t junctions, std::vector<Edge> edges) : node_count_{nodes} {
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  parents_ = gather(nodes + junctions, edges, &Edge::child, &Edge::parent);
  children_ = gather(nodes + junctions, edges, &Edge::parent, &Edge::child);
}

Graph::Neighbours Graph::gather(std::size_t vertices, std::span<const Edge> edges, Vertex Edge::* from,
                                Vertex Edge::* to) {
  Neighbours neighbours{std::vector<std::uint32_t>(vertices + 1), std::vector<Vertex>(edges.size())};
  for (const Edge& edge : edges) ++neighbours.starts[edge.*from + 1];
  std::partial_sum(neighbours.starts.begin(), neighbours.starts.end(), neighbours.starts.begin());
  std::vector<std::uint32_t> next = neighbours.starts;
  for (const Edge& edge : edges) neighbours.vertices[next[edge.*from]++] = edge.*to;
  return neighbours;
}

std::vector<NodeIndex> Graph::parent_nodes(NodeIndex node, std::size_t most) const {
  std::vector<NodeIndex> nodes;
  const auto add = [&](Vertex parent) {
    const auto place = std::ranges::lower_bound(nodes, parent);
    if (place == nodes.end() || *place != parent) nodes.insert(place, parent);
  };
  for (const Vertex& parent : parents(node)) {
    for (const Vertex named : is_junction(parent) ? parents(parent) : std::span{&parent, 1}) {
      if (nodes.size() == most) return nodes;
      add(named);
    }
  }
  return nodes;
}

std::vector<Vertex> Graph::in_order() const {
  std::vector<Vertex> order;
  std::vector<std::size_t> awaited(vertex_count());
  for (Vertex vertex = 0; vertex < vertex_count(); ++vertex) {
    awaited[vertex] = parents(vertex).size();
    if (awaited[vertex] == 0) order.push_back(vertex);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const Vertex child : children(order[next])) {
      if (--awaited[child] == 0) order.push_back(child);
    }
  }
  return order;
}

std::vector<Vertex> Graph::find_cycle() const {
  std::vector<bool> is_stuck(vertex_count(), true), is_visited(vertex_count());
  for (const Vertex vertex : in_order()) is_stuck[vertex] = false;
  auto vertex = static_cast<Vertex>(std::find(is_stuck.begin(), is_stuck.end(), true) - is_stuck.begin());
  if (vertex == vertex_count()) return {};

  // Whatever is stuck has a parent that is stuck, so a walk upwards must come back to where it has been.
  std::vector<Vertex> walk;
  while (!is_visited[vertex]) {
    is_visited[vertex] = true;
    walk.push_back(vertex);
    vertex = *std::ranges::find_if(parents(vertex), [&](Vertex parent) { return is_stuck[parent]; });
  }
  walk.erase(walk.begin(), std::ranges::find(walk, vertex));
  std::ranges::reverse(walk);
  return walk;
}

}  // namespace roost::dag
