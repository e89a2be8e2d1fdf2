#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <utility>

namespace roost::daemon {

/// Travels with a connection, which counts towards a limit for as long as it is kept.
using Seat = std::shared_ptr<const void>;

/// Counts the connections of each user, or of each node, wherever in the daemon they have got to.
template <typename Holder>
class Seats {
 public:
  /// Null if the holder has that many already.
  Seat take(const Holder& holder, std::size_t limit) {
    std::weak_ptr<const void>& taken = taken_[holder];
    if (std::cmp_greater_equal(taken.use_count(), limit)) return nullptr;
    Seat seat = taken.lock();
    if (!seat) taken = seat = std::make_shared<char>();
    return seat;
  }

 private:
  std::map<Holder, std::weak_ptr<const void>> taken_;
};

}  // namespace roost::daemon
