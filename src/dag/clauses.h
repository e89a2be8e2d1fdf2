#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dag/dag.h"
#include "dag/files.h"

// The statements that need no names looked up, but for the one node that they are about.
namespace roost::dag {

/// What a statement says of a node, or of each of ALL_NODES.
struct Property {
  std::string_view node;
  std::function<void(Node&)> apply;
  /// What each application costs in memory.
  std::size_t bytes = sizeof(void*);
};

/// For any keyword that takes_all_nodes() but CATEGORY.
Property read_property(Keyword keyword, Words& words, Store& store);

/// Those of a VARS statement that read_property() has accepted.
void add_variables(const Line& line, const Settings& settings, std::vector<Variable>& variables);

/// SET_JOB_ATTR, ENV, DOT, NODE_STATUS_FILE or JOBSTATE_LOG.
void read_dag_setting(Keyword keyword, Words& words, Dag& dag);

}  // namespace roost::dag
