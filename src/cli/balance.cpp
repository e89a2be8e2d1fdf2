#include "cli/balance.h"

#include <algorithm>

#include "ads/slot_ads.h"
#include "cli/card_state.h"

namespace roost::cli {

Balance balance_of(const client::NodeStatus& node, std::string_view resource) {
  Balance balance{.total = ads::amount_of(node.node().resources(), resource)};
  if (resource == "GPUs") {
    for (const CardState& card : cards_of(node)) {
      balance.booked += card.booked();
      balance.outside += card.booked() == 0 && card.obstacle() == "taken" ? 1 : 0;
      balance.free += card.is_free() ? 1 : 0;
    }
  } else {
    std::int64_t booked = 0;
    for (const protocol::Stretch& job : node.runs())
      booked += ads::amount_of(job.record().run().booked(), resource);
    balance.booked = static_cast<double>(booked);
    balance.outside = ads::amount_of(node.outside(), resource);
    balance.free = std::max<std::int64_t>(balance.total - booked - balance.outside, 0);
  }
  if (!client::is_in_contact(node)) balance.free = 0;
  return balance;
}

}  // namespace roost::cli
