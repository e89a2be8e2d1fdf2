#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "model/time.h"
#include "protocol/usage.pb.h"
#include "protocol/voyage.pb.h"

namespace roost::overflow {

using AllocationId = std::uint64_t;

/// What follows for the rest of the pool from the fleet's decisions.
struct News {
  /// The allocation's node leaves the pool. Any run that it still has was over by `at`.
  struct Departure {
    AllocationId allocation;
    Time at;
  };

  std::vector<protocol::Voyage> voyages;
  /// They take no more jobs, or their time now ends sooner.
  std::vector<AllocationId> changed_nodes;
  std::vector<Departure> departures;
  std::vector<protocol::Charge> charges;
  std::vector<std::string> journal_lines;
  /// An outlet has come or gone, or has shown what its allocations are like.
  bool have_prospects_changed = false;
  bool is_demand_stale = false;

  bool empty() const {
    return voyages.empty() && changed_nodes.empty() && departures.empty() && charges.empty() &&
           journal_lines.empty() && !have_prospects_changed && !is_demand_stale;
  }
};

/// What the fleet must ask of the pool.
struct Surroundings {
  std::function<std::string(std::size_t)> random_bytes;
  std::function<bool(const std::string& node)> is_name_taken;
};

/// What all of a fleet's flotillas share.
struct Logbook {
  Surroundings surroundings;
  AllocationId next_allocation = 1;
  News news;
  /// What the store has yet to hear of. Outlets go by their tags.
  std::set<std::string> changed_outlets;
  std::set<AllocationId> changed_allocations;
};

}  // namespace roost::overflow
