#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "overflow/flotilla.h"
#include "store/contents.h"

namespace roost::overflow {

/// All outlets, with their allocations on other clusters. Like the controller that it is a part of, it reads
/// no clock and does no I/O. Its voyages must not set out before its changes are on disk.
class Fleet {
 public:
  Fleet(Surroundings surroundings, protocol::Overflow stored, AllocationId next_allocation, Time now);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  bool empty() const { return flotillas_.empty(); }
  /// By tag.
  const std::map<std::string, Flotilla>& flotillas() const { return flotillas_; }
  /// These three return null if there is none.
  Flotilla* with_tag(const std::string& tag);
  Flotilla* holder_of(AllocationId id);
  const protocol::Allocation* allocation(AllocationId id) const;
  /// The allocation that is to be that node. 0 if there is none.
  AllocationId id_for(const std::string& node) const;

  /// For one of that user's outlets. Returns why it is refused, if it is.
  [[nodiscard]] std::optional<std::string> change(const std::string& owner,
                                                  const protocol::ChangeOutlet& request, Time now);
  /// With the costs so far, and without secrets or environments.
  protocol::Overflow list(Time now) const;
  /// Of the allocations that have yet to be charged for.
  std::vector<protocol::Charge> live_charges(Time now) const;

  /// Returns when there will be more to do.
  std::optional<Time> advance(Time now);
  void set_back(Duration step);
  News take_news() { return std::exchange(logbook_.news, {}); }
  bool has_changes() const {
    return !logbook_.changed_outlets.empty() || !logbook_.changed_allocations.empty();
  }
  void take_changes(store::FleetChanges& changes);

 private:
  std::optional<std::string> add(const std::string& owner, const protocol::ChangeOutlet& request, Time now);
  std::string new_tag() const;
  void forget_those_done();

  Logbook logbook_;
  AllocationId stored_next_allocation_;
  std::map<std::string, Flotilla> flotillas_;
};

}  // namespace roost::overflow
