#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/json.h"
#include "client/nodes.h"

// Outlets onto other clusters, and their allocations, as all commands show them. Sentences are not yet made
// printable.
namespace roost::cli {

/// It points into an Overflow.
struct OutletState {
  const protocol::Outlet* outlet = nullptr;
  /// By id. Of those that have ended, the pool keeps only the latest.
  std::vector<const protocol::Allocation*> live, ended;
  /// Since it was added, with what the live ones have cost so far.
  protocol::Cost cost;

  bool is_removed() const { return outlet->state() == protocol::Outlet::REMOVED; }
  /// Those that the cluster has yet to start.
  std::size_t pending() const;
  std::size_t running() const { return live.size() - pending(); }
};
using Outlets = std::vector<OutletState>;

/// By owner and name. One that has been removed is among them for as long as it has an allocation.
Outlets outlets_in(const protocol::Overflow& overflow);

/// Null if the pool no longer knows it.
const protocol::Allocation* find_allocation(const protocol::Overflow& overflow, std::uint64_t id);

/// These are also the values in JSON.
std::string_view engine_name(protocol::Outlet::Engine engine);
std::string_view state_name(const protocol::Outlet& outlet);
std::string_view state_name(const protocol::Allocation& allocation);

/// "8 CPUs, 32G of memory and 1 GPU for 4h"
std::string describe(const protocol::Shape& shape);
/// "alice's allocation through campus, for another 3h52m"
std::string describe(const protocol::Tenancy& tenancy, Time now);
/// "campus (slurm): 2 allocations running and 1 pending, of 4 at most; 12.50 core-hours so far"
std::string summary_of(const OutletState& state, bool with_owner);
/// What has gone wrong, in the cluster's words, and what happens next. Empty if nothing has.
std::string trouble_of(const OutletState& state, Time now, bool with_owner);

/// Its route is null unless the Overflow has that.
Json outlet_json(const OutletState& state);
Json outlets_json(const Outlets& outlets);
Json tenancy_json(const protocol::Tenancy& tenancy);

/// A row for each, then one for each live allocation, then their troubles. Each part ends in an empty line.
void print_outlets(term::Output& out, const protocol::PoolInfo& pool, const Outlets& outlets,
                   bool with_ended = false);

}  // namespace roost::cli
