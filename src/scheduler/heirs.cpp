// One job in the place of another that is just like it, with no pass.
#include "scheduler/scheduler.h"

namespace roost::scheduler {

std::optional<Turn> Scheduler::heir_to(JobId job, std::optional<Turn> after) const {
  const auto run = ledger_.runs().find(job);
  if (run == ledger_.runs().end() || line_.groups() != 1 || ledger_.has_outside_cpus()) return std::nullopt;
  const Needs& needs = *run->second.needs;
  // A card is looked at before it is handed on, and a learned size changes from one job to the next.
  if (needs.is_gang() || needs.is_slotless || needs.reads_clock || needs.learns_memory ||
      needs.request[gpus] > 0)
    return std::nullopt;
  std::optional<Turn> heir;
  line_.for_each_group([&](const Group& group) {
    if (group.needs.get() != &needs) return;
    const auto later = after ? group.waiting.upper_bound(*after) : group.waiting.begin();
    if (later != group.waiting.end()) heir = later->first;
    if (later == group.waiting.begin()) return;
    const auto& [turn, jobs] = *std::prev(later);
    if (turn.priority == after->priority && turn.job.set == after->job.set &&
        after->job.proc + 1 < turn.job.proc + jobs.count)
      heir = {after->priority, {after->job.set, after->job.proc + 1}};
  });
  return heir;
}

bool Scheduler::hand_over(JobId job, JobId heir, Time now, bool ran_its_course) {
  const std::optional<GroupId> group = line_.group_of(heir);
  const auto found = ledger_.runs().find(job);
  if (!group || found == ledger_.runs().end() || found->second.needs != line_[*group].needs) return false;
  Run run{heir, found->second.needs, found->second.account, found->second.seats, now};
  const bool had_changed = has_changed_;
  end(job, now, ran_its_course);
  book(std::move(run), now);
  line_.start(*group, heir, now);
  if (reservation_) drop_reservation();  // With all alike, it keeps nobody out.
  has_changed_ = had_changed;
  return true;
}

}  // namespace roost::scheduler
