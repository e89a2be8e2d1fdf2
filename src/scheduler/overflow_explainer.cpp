// What allocations, and those that its owner's outlets could get, say to a job.
#include "scheduler/explainer.h"
#include "scheduler/tenancy.h"

namespace roost::scheduler {

using protocol::Obstacle;

std::optional<Refusal> Explainer::refusal_of_allocation(std::size_t slot) const {
  const bool is_prospect = site_.is_prospect(slot);
  if (auto ever = match(needs_, Offer::idle(site_, slot, now_))) return ever;
  if (needs_.is_gang()) {
    const std::size_t node = site_.slots()[slot].node;
    const std::size_t seats =
        is_prospect ? Seating::idle(site_, node, now_).count(needs_, ranks_allowed(needs_))
                    : scheduler_.seats_on(group_, job_, {&slot, 1}, ranks_allowed(needs_), now_).seats.size();
    if (seats < needs_.gang.size)
      return Refusal{Obstacle::GANG, 0, needs_.gang.size, static_cast<std::int64_t>(seats)};
  }
  return is_prospect ? Refusal{Obstacle::ALLOCATION} : scheduler_.refusal_on(group_, job_, slot, now_);
}

/// Also for a job that has not opted in, whose owner may like to know that it could.
void Explainer::explain_prospects() {
  found_.set_may_overflow(needs_.may_overflow);
  if (!site_.has_outlets() || needs_.is_slotless || needs_.flaw) return;
  auto willing = std::make_shared<Needs>(needs_);
  willing->may_overflow = true;
  const Group group{.needs = willing, .account = group_.account};
  const Explainer explainer{scheduler_, group, job_, now_};
  for (std::size_t slot = site_.lab_slots(); slot < site_.slots().size(); ++slot) {
    if (!site_.is_prospect(slot) || !is_open_to(*willing, site_, slot)) continue;
    protocol::Explanation::Prospect& prospect = *found_.add_prospects();
    prospect.set_owner(site_.tenancy_of(slot)->owner());
    prospect.set_outlet(site_.tenancy_of(slot)->outlet());
    const Refusal refusal = explainer.refusal_of_allocation(slot).value();
    if (refusal.kind != Obstacle::ALLOCATION)
      *prospect.mutable_obstacle() = explainer.describe({slot, refusal, 0});
  }
}

}  // namespace roost::scheduler
