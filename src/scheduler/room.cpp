#include "scheduler/room.h"

namespace roost::scheduler {

void Room::take(const Booking& booking, int sign, Amounts& in_slot, Amounts& on_node,
                std::vector<Part>& cards) {
  add(in_slot, booking.amounts, -sign);
  add(on_node, booking.amounts, -sign);
  for (const auto& [card, part] : booking.cards) {
    const bool was_in_use = cards[card] > 0;
    cards[card] += sign * part;
    // Only the first to come and the last to go change how many are free.
    if (!was_in_use || cards[card] == 0) continue;
    in_slot[gpus] += sign;
    on_node[gpus] += sign;
  }
}

}  // namespace roost::scheduler
