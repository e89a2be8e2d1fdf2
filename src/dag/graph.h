#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace roost::dag {

using NodeIndex = std::uint32_t;
/// A node, or after the last of those a junction.
using Vertex = std::uint32_t;

/// Which nodes wait for which. Where many parents have many children, all meet in one *junction*, so that
/// m + n edges stand for m * n. A junction is done when its parents are, and has only nodes for neighbours.
class Graph {
 public:
  struct Edge {
    Vertex parent, child;
    auto operator<=>(const Edge&) const = default;
  };

  Graph() = default;
  /// An edge that is given twice counts once.
  Graph(std::size_t nodes, std::size_t junctions, std::vector<Edge> edges);

  std::size_t node_count() const { return node_count_; }
  std::size_t vertex_count() const { return children_.starts.size() - 1; }
  bool is_junction(Vertex vertex) const { return vertex >= node_count_; }

  /// In ascending order.
  std::span<const Vertex> parents(Vertex vertex) const { return parents_.of(vertex); }
  std::span<const Vertex> children(Vertex vertex) const { return children_.of(vertex); }

  /// The parents as the file names them, in ascending order: `most` of them, if there are more.
  std::vector<NodeIndex> parent_nodes(NodeIndex node, std::size_t most) const;

  /// Vertices, each after its parents. Those on a cycle or below one are left out.
  std::vector<Vertex> in_order() const;
  /// The vertices of some cycle, each the parent of the next and the last of the first. Empty if there is
  /// none.
  std::vector<Vertex> find_cycle() const;

 private:
  struct Neighbours {
    std::vector<std::uint32_t> starts{0};
    std::vector<Vertex> vertices;

    std::span<const Vertex> of(Vertex vertex) const {
      return std::span{vertices}.subspan(starts[vertex], starts[vertex + 1] - starts[vertex]);
    }
  };
  static Neighbours gather(std::size_t vertices, std::span<const Edge> edges, Vertex Edge::* from,
                           Vertex Edge::* to);

  std::size_t node_count_ = 0;
  Neighbours parents_, children_;
};

}  // namespace roost::dag
