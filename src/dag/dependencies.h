#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "dag/dag.h"
#include "dag/files.h"

namespace roost::dag {

/// The graph in the making, which remembers the statement behind each edge.
class Dependencies {
 public:
  explicit Dependencies(std::size_t nodes) : has_parent_(nodes), has_child_(nodes) {}

  /// Each child is to wait for each parent.
  void add(std::span<const NodeIndex> parents, std::span<const NodeIndex> children, const Statement& cause);
  bool has_parent(NodeIndex node) const { return has_parent_[node]; }
  bool has_child(NodeIndex node) const { return has_child_[node]; }

  /// Throws a macro::Error that names the nodes of a cycle, at the statement that closes it.
  Graph to_graph(const std::vector<Node>& nodes) const;

 private:
  struct Cause {
    std::size_t first_edge;
    const Statement* statement;
  };

  [[noreturn]] void refuse(std::vector<Vertex> cycle, const std::vector<Node>& nodes) const;

  std::vector<bool> has_parent_, has_child_;
  std::size_t junctions_ = 0;
  std::vector<Graph::Edge> edges_;
  std::vector<Cause> causes_;
};

}  // namespace roost::dag
