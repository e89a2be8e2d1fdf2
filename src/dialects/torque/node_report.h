#pragma once

#include <string>
#include <vector>

#include "client/pool.h"
#include "dialects/torque/status_text.h"

namespace roost::torque {

/// A node as Torque's server would describe it.
struct NodeReport {
  std::string name;
  /// "free", "job-exclusive", "down,offline", ...
  std::string state;
  std::vector<std::string> properties;
  std::string note;
  /// Its attributes, those above among them, in Torque's order.
  Attributes attributes;
  /// False for a machine that has no CPUs for jobs and no line in NODES_FILE, such as most controllers.
  bool is_for_jobs = true;
};

/// Those of NODES_FILE in its order, whether or not they have joined, and then the pool's others.
std::vector<NodeReport> report_nodes(client::Pool& pool);

}  // namespace roost::torque
