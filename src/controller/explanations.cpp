// Why jobs wait. The scheduler answers for those in its line, and the controller for the rest.
#include <fmt/core.h>

#include "controller/controller.h"
#include "controller/outside.h"
#include "protocol/phases.h"

namespace roost::controller {
namespace {

using protocol::Obstacle;

std::optional<protocol::Stretch> first_waiting(const Queue& queue, const protocol::Range& range) {
  std::optional<protocol::Stretch> found;
  queue.for_each({range.set, range.first}, [&](const protocol::Stretch& jobs) {
    if (jobs.set() != range.set || jobs.first() >= range.end) return false;
    classad::count_steps(1);
    if (jobs.record().phase() == protocol::WAITING) found = protocol::clip(jobs, range);
    return !found;
  });
  return found;
}

}  // namespace

void Controller::answer_questions(const std::set<std::string>& unsettled, Time now) {
  questions_.serve([&](const std::string& user, std::deque<Explaining>& own) {
    if (unsettled.contains(user)) return false;
    if (!go_on(own.front(), now)) own.pop_front();
    return true;
  });
}

bool Controller::go_on(Explaining& question, Time now) {
  // Each runs the scheduler ahead.
  constexpr int most_in_full = 20;
  auto& [caller, request, next_range, found] = question;
  if (next_range == request.selection().ranges_size()) {
    if (request.with_starts() && !request.in_full()) forecast_.add_starts(scheduler_, found, now);
    *answer(caller).mutable_explanations() = std::move(found);
    return false;
  }
  const auto jobs = first_waiting(queue_, protocol::range_of(request.selection().ranges(next_range++)));
  if (!jobs) return true;
  const bool in_full = request.in_full() && found.jobs_size() < most_in_full;
  auto explanation = scheduler_.explain(protocol::first_job(*jobs), in_full, now);
  if (explanation) complete(*explanation);
  *found.add_jobs() = explanation ? std::move(*explanation) : explain_absence(*jobs);
  return true;
}

/// Adds what the scheduler does not know.
void Controller::complete(protocol::Explanation& explanation) const {
  Obstacle& obstacle = *explanation.mutable_obstacle();
  if (obstacle.kind() == Obstacle::NO_NODES) explanation.clear_never();
  if (obstacle.kind() != Obstacle::OUTSIDE_USE) return;
  if (nodes_.is_open(explanation.node()))
    return name_outsiders(nodes_.all().at(explanation.node()), explanation);
  obstacle.Clear();
  obstacle.set_kind(Obstacle::TROUBLE);
  obstacle.set_subject(fmt::format("{} has just been set up anew", explanation.node()));
  obstacle = nodes_.hindrance_of(explanation.node()).value_or(obstacle);
}

protocol::Explanation Controller::explain_absence(const protocol::Stretch& jobs) {
  protocol::Explanation found;
  found.set_set(jobs.set());
  found.set_proc(jobs.first());
  Obstacle& obstacle = *found.mutable_obstacle();
  if (!options_.trouble.empty()) {  // A frozen controller gives the scheduler no jobs.
    obstacle.set_kind(Obstacle::TROUBLE);
    obstacle.set_subject(options_.trouble);
    return found;
  }
  if (protocol::has_live_run(jobs.record())) {
    obstacle.set_kind(Obstacle::EARLIER_RUN);
    return found;
  }
  const classad::Ad job = queue_.ads(jobs.set())->ad(jobs.first(), jobs.record());
  for (const ads::Prerequisite& needed : ads::prerequisites_of(job)) {
    if (!needed.jobs) continue;
    const bool needs_only_start = needed.awaits == ads::Awaits::start;
    const std::uint32_t left = needs_only_start ? queue_.unstarted(*needed.jobs)
                                                : protocol::unfinished(queue_.unfinished(*needed.jobs));
    if (left == 0) continue;
    obstacle.set_available(needs_only_start ? 1 : 0);
    obstacle.set_kind(Obstacle::DEPENDENCY);
    obstacle.set_subject(needed.text);
    obstacle.set_wanted(static_cast<double>(left));
    return found;
  }
  if (const auto bar = bar_to(jobs, job)) {
    found.MergeFrom(*bar);
    return found;
  }
  const std::string& owner = queue_.owner_of(jobs.set());
  if (scheduler_.weight_of(owner) >= options_.bounds.groups) {
    obstacle.set_kind(Obstacle::TROUBLE);
    obstacle.set_subject(fmt::format("{} has {} kinds of job in line, and the others join as those leave",
                                     owner, options_.bounds.groups));
  } else if (waiting_.being_sorted().contains(owner)) {
    obstacle.set_kind(Obstacle::TROUBLE);
    obstacle.set_subject(fmt::format("{}'s new jobs are still being put in line", owner));
  }
  return found;
}

}  // namespace roost::controller
