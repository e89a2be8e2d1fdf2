// A scheduler's nodes and policy are fixed, so any change of those takes a new one, which must be told of
// every run and every waiting job. A thousand members may come and go at once, and one may do so for ever. So
// their changes wait for a renewal that they share, and until then the old scheduler only keeps off them.
#include <algorithm>

#include "ads/universe.h"
#include "controller/controller.h"
#include "controller/outside.h"

namespace roost::controller {

void Controller::note_node_change(const std::string& name, Time now) {
  if (members_.all().empty()) return renew_scheduler(now);
  is_scheduler_stale_ = true;
  tell_scheduler_of_outside(name);
}

void Controller::renew_scheduler_if_due(Time now) {
  if (renewals_.is_under_way()) renewals_.note(waiting_.being_sorted().empty(), now);
  if (!is_scheduler_stale_ || !renewals_.allows(now)) return;
  renewals_.begin(now);
  renew_scheduler(now);
}

void Controller::renew_scheduler(const protocol::SchedulerMemory& remembered, Time now) {
  std::vector<protocol::Node> taking_jobs;
  scheduler::Circumstances circumstances{.is_shared = options_.is_shared,
                                         .node_awaited_since = scheduler_.node_awaited_since()};
  if (circumstances.node_awaited_since > now) circumstances.node_awaited_since = now;
  for (const auto& [name, node] : nodes_.all()) {
    auto hindrance = nodes_.hindrance_of(name);
    (hindrance ? circumstances.resting_nodes : taking_jobs).push_back(node.description);
    if (hindrance && (node.is_connected || name != options_.host))
      circumstances.hindrances.emplace(name, std::move(*hindrance));
  }
  add_prospects(taking_jobs);
  scheduler_ =
      scheduler::Scheduler{options_.policy, std::move(taking_jobs), remembered, std::move(circumstances)};
  nodes_.note_new_scheduler();
  is_scheduler_stale_ = false;

  for (const JobId id : live_runs_.jobs()) tell_scheduler_of_run(queue_.job(id), now);
  for (const auto& [name, node] : nodes_.all()) tell_scheduler_of_outside(name);
  waiting_.start_over();
}

/// To a scheduler that is out of date, a node that takes no jobs is one that outsiders have taken whole.
void Controller::tell_scheduler_of_outside(const std::string& name) {
  const std::optional<std::size_t> at = scheduler_.site().find_node(name);
  if (!at) return;
  const scheduler::Amounts& all = scheduler_.site().nodes()[*at].total;
  scheduler_.note_outside(name, nodes_.is_open(name)
                                    ? outside_of(nodes_.all().at(name))
                                    : scheduler::Outside{all[scheduler::cpus], all[scheduler::memory]});
}

/// A job that asks for nothing can get past the outsiders.
bool Controller::is_on_open_nodes(const scheduler::Placement& placement) const {
  if (!is_scheduler_stale_) return true;
  const auto is_open = [&](std::size_t slot) {
    return nodes_.is_open(scheduler_.site().node_of(slot).description.name());
  };
  if (!placement.slot) return nodes_.is_open(submit_host(*queue_.find_set(placement.job.set)));
  return is_open(*placement.slot) && std::ranges::all_of(placement.mates, is_open);
}

/// What keeps jobs that may start out of the scheduler's line. They are looked at again when that ends.
std::optional<protocol::Explanation> Controller::bar_to(const protocol::Stretch& jobs,
                                                        const classad::Ad& job) const {
  const auto bar = [](protocol::Obstacle::Kind kind, const std::string& subject) {
    protocol::Explanation found;
    found.mutable_obstacle()->set_kind(kind);
    found.mutable_obstacle()->set_subject(subject);
    return found;
  };
  if (may_run_unknown_to_us(jobs.set())) {
    const std::string* awaited = awaited_for(jobs.set());
    if (awaited == nullptr) return bar(protocol::Obstacle::EARLIER_RUN, "");
    protocol::Explanation found = bar(protocol::Obstacle::NODE_AWAY, *awaited);
    found.mutable_obstacle()->set_wanted(1);
    return found;
  }
  if (being_killed_.contains(protocol::first_job(jobs))) return bar(protocol::Obstacle::EARLIER_RUN, "");

  const std::string& host = submit_host(*queue_.find_set(jobs.set()));
  if (stranded_sets_.contains(jobs.set()) && is_away(host)) return bar(protocol::Obstacle::NODE_AWAY, host);
  if (scheduler_.site().find_node(host) || !ads::is_slotless(job)) return std::nullopt;
  protocol::Explanation found = bar(protocol::Obstacle::NODE_AWAY, host);
  found.set_node(host);
  if (auto hindrance = nodes_.hindrance_of(host)) *found.mutable_obstacle() = std::move(*hindrance);
  return found;
}

}  // namespace roost::controller
