// Doing submits and acts a slice at a time. Nearly all are done in their first.
#include "controller/controller.h"
#include "controller/needs.h"
#include "protocol/phases.h"

namespace roost::controller {

void Controller::begin_errand(Errand errand, Time now) {
  const std::string user = errand.asker.name;
  const bool is_next = !errands_.has(user);
  errands_.of(user).push_back(std::move(errand));
  if (is_next)
    errands_.serve(user,
                   [&](const std::string&, std::deque<Errand>& own) { return go_on_with_first(own, now); });
}

bool Controller::go_on_with_first(std::deque<Errand>& errands, Time now) {
  auto& [caller, asker, work] = errands.front();
  try {
    if (auto* acting = std::get_if<Acting>(&work)) {
      if (go_on(asker, *acting, now)) return true;
      if (caller) *answer(*caller).mutable_acted() = std::move(acting->acted);
    } else if (go_on(caller.value(), asker, std::get<Submitting>(work), now)) {
      return true;
    }
  } catch (const Refusal& refusal) {
    if (caller) answer(*caller).set_error(refusal.what());
    give_back_ids(errands.front());
  }
  if (const auto* acting = std::get_if<Acting>(&work)) record_deeds(asker, *acting);
  errands.pop_front();
  return true;
}

void Controller::record_deeds(const Asker& asker, const Acting& acting) {
  std::ranges::move(acting.deeds.lines(asker.name, acting.request),
                    std::back_inserter(effects_.journal_lines));
}

/// Unless a later submit has taken the next ones.
void Controller::give_back_ids(const Errand& errand) {
  const auto* submitting = std::get_if<Submitting>(&errand.work);
  if (submitting == nullptr || !submitting->admission) return;
  if (const auto [first, end] = submitting->admission->ids(); counters_.next_set == end)
    counters_.next_set = first;
}

void Controller::on_hang_up(Caller caller) {
  watches_.forget(caller);
  followers_.forget(caller);
  questions_.erase_if([&](const Explaining& question) { return question.caller == caller; });
  // An act is not left half done.
  errands_.erase_if([&](const Errand& errand) {
    const auto* acting = std::get_if<Acting>(&errand.work);
    return errand.caller == caller && (acting == nullptr || !acting->is_begun);
  });
}

/// Jobs that are about to be cancelled or held must not take the slots of those that have been.
std::set<std::string> Controller::unsettled_owners() const {
  std::set<std::string> owners = waiting_.being_sorted();
  for (const auto& [user, errands] : errands_.queues()) {
    const auto* acting = std::get_if<Acting>(&errands.front().work);
    if (acting == nullptr || acting->left.empty()) continue;
    const protocol::SetInfo* set = queue_.find_set(acting->left.front().jobs.set);
    if (set != nullptr && errands.front().asker.speaks_for(set->owner())) owners.insert(set->owner());
  }
  return owners;
}

void Controller::require_room_for(const std::string& owner, const Load& added) const {
  require_room(owner, queue_.load_of(owner), added, options_.policy.max_jobs_per_owner(), options_.bounds);
}

std::uint32_t Controller::apply_to_portion(Change change, bool needs_room) {
  protocol::Stretch& jobs = change.jobs;
  if (!change.events.empty() || has_edited_needs(jobs.record()))
    jobs.set_count(portion_of(*queue_.ads(jobs.set()), jobs));
  // A running job can always be stopped. There are few of those.
  if (needs_room && !protocol::has_live_run(jobs.record()))
    require_room_for(queue_.owner_of(jobs.set()), {.bytes = queue_.growth_by(jobs)});
  const std::uint32_t count = jobs.count();
  apply(std::move(change));
  return count;
}

/// For what nobody has asked for, and so cannot be refused. A policy is tried again in the next round.
std::uint32_t Controller::apply_or_skip(Change change) {
  const std::uint32_t count = change.jobs.count();
  try {
    return apply_to_portion(std::move(change), true);
  } catch (const Refusal&) {
    return count;
  }
}

}  // namespace roost::controller
