#include "dag/graphviz.h"

#include <fmt/core.h>

#include "text/printable.h"
#include "text/strings.h"

namespace roost::dag {
namespace {

/// For the inside of a quoted label, in which Graphviz would read `\N` and `&lt;` too.
std::string escaped(std::string_view text) {
  std::string label;
  for (const char c : text::printable(text)) {
    if (c == '"' || c == '\\') label += '\\';
    label += c;
    if (c == '&') label += "amp;";
  }
  return label;
}

/// No node's name holds a blank.
std::string name_of(const Dag& dag, Vertex vertex) {
  return dag.graph.is_junction(vertex) ? fmt::format("junction {}", vertex - dag.nodes.size())
                                       : escaped(dag.nodes[vertex].name);
}

std::string attributes(const Node& node, const Look& look) {
  std::string list = fmt::format("label=\"{}{}{}\"", escaped(node.name), look.state.empty() ? "" : "\\n",
                                 escaped(look.state));
  if (node.description->kind == Description::Kind::subdag) list += " shape=box3d";
  if (!look.colour.empty()) list += fmt::format(" style=filled fillcolor={}", look.colour);
  return list;
}

}  // namespace

std::string to_graphviz(const Dag& dag, const std::function<Look(NodeIndex)>& look_of,
                        std::string_view header) {
  std::string text =
      fmt::format("digraph DAG {{\n{}{}", header, header.empty() || header.ends_with('\n') ? "" : "\n");
  const Graph& graph = dag.graph;
  for (Vertex vertex = 0; vertex < graph.vertex_count(); ++vertex) {
    text += fmt::format(
        "    \"{}\" [{}];\n", name_of(dag, vertex),
        graph.is_junction(vertex) ? "shape=point" : attributes(dag.nodes[vertex], look_of(vertex)));
  }
  for (Vertex parent = 0; parent < graph.vertex_count(); ++parent) {
    for (const Vertex child : graph.children(parent))
      text += fmt::format("    \"{}\" -> \"{}\";\n", name_of(dag, parent), name_of(dag, child));
  }
  return text + "}\n";
}

}  // namespace roost::dag
