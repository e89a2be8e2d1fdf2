// Why a gang waits, and the smallest edit that would start it now.
#include <algorithm>

#include "ads/gangs.h"
#include "classad/effort.h"
#include "scheduler/explainer.h"

namespace roost::scheduler {

using protocol::Obstacle;

/// Returns whether it cannot have all its slots.
bool Explainer::explain_gang(bool in_full) {
  struct Count {
    std::size_t when_idle = 0, free = 0, allowed = 0;
  };
  std::vector<Count> counts;
  Count all;
  std::optional<Miss> yielded;
  const Ledger& ledger = scheduler_.ledger_;
  for (std::size_t node = 0; node < site_.lab_nodes(); ++node) {
    Count& count =
        counts.emplace_back(Count{Seating::idle(site_, node, now_).count(needs_, ranks_allowed(needs_))});
    all.when_idle += count.when_idle;
    count.free =
        Seating::present(site_, ledger, node, now_).count(needs_, ranks_allowed(needs_, ledger, node));
    all.free += count.free;
    if (count.free == 0) continue;
    const Slots own = site_.slots_of(node);
    std::vector<std::size_t> slots;
    for (const std::size_t slot : own) slots.push_back(slot);
    const Scheduler::Choice choice = scheduler_.seats_on(group_, job_, slots, count.free, now_);
    all.allowed += count.allowed = choice.seats.size();
    if (choice.yielded && !yielded) yielded = {own.first, *choice.yielded, 0};
  }
  if (all.allowed >= needs_.gang.size || !scheduler_.choose_allocation(group_, job_, now_).seats.empty())
    return false;
  if (all.when_idle == 0) return explain_slots(in_full);

  const bool is_too_large = all.when_idle < needs_.gang.size;
  const auto seats_of = [&](const Count& count) { return is_too_large ? count.when_idle : count.allowed; };
  Obstacle shortage;
  shortage.set_kind(Obstacle::GANG);
  shortage.set_subject(needs_.gang.is_spread ? "nodes" : "slots");
  shortage.set_wanted(needs_.gang.size);
  shortage.set_available(static_cast<double>(seats_of(all)));
  const bool only_yields = yielded && all.free >= needs_.gang.size;
  *found_.mutable_obstacle() = only_yields ? describe(*yielded) : shortage;
  if (only_yields) found_.set_node(site_.node_of(yielded->slot).description.name());
  if (found_.obstacle().kind() == Obstacle::RESERVED) name_rival(scheduler_.reservation_->terms().job);
  if (!in_full) return true;

  for (std::size_t node = 0; node < counts.size(); ++node) {
    if (seats_of(counts[node]) > 0) {
      tally(shortage, site_.nodes()[node].description.name());
      continue;
    }
    for (const std::size_t slot : site_.slots_of(node)) note_miss(slot);
  }
  sort_misses();
  tally_misses();
  if (only_yields || is_too_large) return true;
  list_holders([&](const Run& run) {
    return static_cast<double>(std::ranges::count_if(run.seats, [&](const Seat& seat) {
      if (!seat.slot || run.has_overflowed) return false;
      const Count& count = counts[site_.slots()[*seat.slot].node];
      return count.free < count.when_idle;
    }));
  });
  return true;
}

bool Explainer::would_start(const Edits& edits) const {
  const Group group = edited(edits);
  const Needs& needs = *group.needs;
  if (needs.flaw || needs.not_before > now_ || scheduler_.exceeded_cap(group, job_) != nullptr) return false;
  return !scheduler_.choose(group, job_, now_).seats.empty();
}

/// One change at a time, on top of what no gang could start without.
std::vector<Explainer::Edits> Explainer::gang_remedies() const {
  Edits base;
  if (needs_.not_before > now_) base.push_back({"DeferralTime", classad::Expr{classad::Value{0}}});
  if (needs_.flaw && needs_.flaw->kind() == Obstacle::QUEUE_LIMIT && needs_.flaw->subject() == "Time") {
    base.push_back(
        {"AllowedJobDuration", classad::Expr{static_cast<std::int64_t>(needs_.flaw->available())}});
  }
  if (!base.empty() && would_start(base)) return {base};

  const classad::Tally tally;
  const auto with = [&](const std::string& name, classad::Expr value) {
    Edits edits = base;
    set(edits, name, std::move(value));
    return edits;
  };
  std::vector<Edits> found;
  const auto offer = [&](Edits edits) {
    if (tally.steps() < steps_per_search && would_start(edits)) found.push_back(std::move(edits));
  };
  const auto lower = [&](const std::string& name, std::int64_t too_much) {
    std::int64_t enough = 0;
    for (std::int64_t next = 1; enough + 1 < too_much && tally.steps() < steps_per_search;
         next = enough + (too_much - enough) / 2) {
      (would_start(with(name, classad::Expr{next})) ? enough : too_much) = next;
    }
    if (enough > 0) found.push_back(with(name, classad::Expr{enough}));
  };

  if (const auto seconds = scheduler_.reservation_ ? limit_within_window() : 0; seconds > 0)
    offer(with("AllowedJobDuration", classad::Expr{seconds}));
  const auto is_mismatch = [](const Miss& miss) { return miss.refusal.kind == Obstacle::REQUIREMENTS; };
  if (const auto miss = std::ranges::find_if(misses_, is_mismatch); miss != misses_.end())
    offer(with("Requirements", without_false_clauses(needs_, Offer::idle(site_, miss->slot, now_))));
  lower(ads::gang_size, needs_.gang.size);
  for (std::size_t resource = 0; resource < needs_.request.size(); ++resource) {
    if (resource != memory || !needs_.learns_memory)
      lower("Request" + site_.resources()[resource], needs_.request[resource]);
  }
  return found;
}

}  // namespace roost::scheduler
