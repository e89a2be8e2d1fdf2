#pragma once

#include <string>
#include <vector>

#include "client/pool.h"
#include "dialects/gridengine/options.h"

namespace roost::gridengine {

struct Predecessors {
  /// For RoostAfterAny. It gives each task of an array its own list.
  std::string expression;
  /// Those of -hold_jid that are in the queue, and the ids among the rest.
  std::vector<SetId> blocking, gone;
};

/// What -hold_jid and -hold_jid_ad name now. Names find only the owner's jobs, and never `self`. Throws
/// Denial.
Predecessors find_predecessors(client::Pool& pool, const Options& options, const std::string& owner,
                               SetId self = 0);

}  // namespace roost::gridengine
