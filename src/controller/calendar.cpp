// The controller's pauses end at times of the calendar. If that is set back by an hour, each would last an
// hour longer, so they are all set back with it.
#include "controller/controller.h"
#include "overflow/fleet.h"

namespace roost::controller {

void Controller::follow_calendar(Time now) {
  const Duration step = std::exchange(advanced_at_, now) - now;
  if (step <= Duration{}) return;
  for (std::optional<Time>* due : {&stranded_due_, &demand_due_, &memory_due_, &lesson_due_, &effects_due_}) {
    if (*due) **due -= step;
  }
  demand_rests_until_ -= step;
  renewals_.set_back(step);
  nodes_.set_back(step);
  patrol_.set_back(step);
  watches_.set_back(step);
  relays_.set_back(step);
  if (options_.trouble.empty()) fleet_->set_back(step);
  renew_scheduler(now);
}

}  // namespace roost::controller
