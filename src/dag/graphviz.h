#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "dag/dag.h"

namespace roost::dag {

/// How a node is drawn.
struct Look {
  /// A line under its name.
  std::string_view state;
  /// One of Graphviz's colours to fill it with, if any.
  std::string_view colour;
};

/// The graph in the DOT language. `header` is put before the nodes, as it is.
std::string to_graphviz(const Dag& dag, const std::function<Look(NodeIndex)>& look_of,
                        std::string_view header = {});

}  // namespace roost::dag
