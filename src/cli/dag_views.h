#pragma once

#include <string>

#include "cli/dag_state.h"
#include "term/output.h"

namespace roost::cli {

/// Each node stands under the last of its parents. Unless `in_full`, a large DAG shows the nodes that need
/// a look and sums up the rest. The trees of sub-DAGs that have not succeeded follow.
void print_tree(term::Output& out, Jobs& jobs, const DagState& state, bool in_full);

/// The first few nodes that have failed or are held, with the reasons.
void list_node_troubles(term::Output& out, const DagState& state);

std::string to_graphviz(const DagState& state);

}  // namespace roost::cli
