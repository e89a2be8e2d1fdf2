// Why jobs wait. The scheduler answers for those in its line, and the controller for the rest.
#include <limits>

#include "controller/controller.h"
#include "protocol/phases.h"

namespace roost::controller {
namespace {

using protocol::Obstacle;

std::optional<protocol::Stretch> first_waiting(const Queue& queue, const protocol::Range& range) {
  std::optional<protocol::Stretch> found;
  queue.for_each({range.set, range.first}, [&](const protocol::Stretch& jobs) {
    if (jobs.set() != range.set || jobs.first() >= range.end) return false;
    if (jobs.record().phase() == protocol::WAITING) found = protocol::clip(jobs, range);
    return !found;
  });
  return found;
}

}  // namespace

protocol::Explanations Controller::explain(const protocol::Explain& request, Time now) {
  // Each runs the scheduler ahead, which everyone else waits for.
  constexpr int most_in_full = 20;
  protocol::Explanations found;
  for (const protocol::JobRange& range : request.selection().ranges()) {
    const auto jobs = first_waiting(queue_, protocol::range_of(range));
    if (!jobs) continue;
    const bool in_full = request.in_full() && found.jobs_size() < most_in_full;
    auto explanation = scheduler_.explain(protocol::first_job(*jobs), in_full, now);
    *found.add_jobs() = explanation ? std::move(*explanation) : explain_absence(*jobs);
  }
  return found;
}

protocol::Explanation Controller::explain_absence(const protocol::Stretch& jobs) {
  protocol::Explanation found;
  found.set_set(jobs.set());
  found.set_proc(jobs.first());
  Obstacle& obstacle = *found.mutable_obstacle();
  if (protocol::has_live_run(jobs.record())) {
    obstacle.set_kind(Obstacle::EARLIER_RUN);
    return found;
  }
  for (const ads::Prerequisite& needed :
       ads::prerequisites_of(queue_.ads(jobs.set())->ad(jobs.first(), jobs.record()))) {
    const std::uint64_t left =
        needed.jobs ? count_unfinished(queue_, *needed.jobs, std::numeric_limits<std::uint64_t>::max()) : 0;
    if (left == 0) continue;
    obstacle.set_kind(Obstacle::DEPENDENCY);
    obstacle.set_subject(needed.text);
    obstacle.set_wanted(static_cast<double>(left));
    break;
  }
  return found;
}

}  // namespace roost::controller
