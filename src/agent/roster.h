#pragma once

#include <string>
#include <vector>

#include "protocol/job.pb.h"
#include "watch/watch.pb.h"

namespace roost::agent {

/// The machine's cards. One that vanishes stays on the roster, since its jobs should wait for it to return,
/// and the numbers of the others should not shift.
class Roster {
 public:
  /// Until NVML has worked, the cards are those that the driver lists in /proc.
  explicit Roster(watch::Inventory first);

  /// Returns whether cards() has changed.
  bool take(watch::Inventory inventory);
  /// Without those that have vanished.
  Roster afresh() const { return Roster{latest_}; }

  /// In the order of the bus. They have no ids.
  std::vector<protocol::Card> cards() const;
  /// The value for Sighting.gpu_trouble, where the node offers these cards.
  std::string trouble(const std::vector<protocol::Card>& offered) const;
  /// Why the driver shows no cards, if it is broken.
  const std::string& fault() const { return latest_.fault(); }
  /// "GPU 1 (GPU-3a70...)" for each card that a working driver no longer shows.
  std::vector<std::string> vanished() const;

 private:
  watch::Inventory latest_;
  std::vector<watch::Board> boards_;
  bool has_library_worked_ = false;
};

/// A card for each id: a real one if the id is its UUID, the start of that, its index N, or CUDAN.
std::vector<protocol::Card> cards_named(const std::vector<std::string>& ids,
                                        std::vector<protocol::Card> real);

}  // namespace roost::agent
