// Doing submits and acts a slice at a time. Nearly all are done in their first.
#include "controller/controller.h"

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
      *answer(caller).mutable_acted() = std::move(acting->acted);
    } else if (go_on(caller, asker, std::get<Submitting>(work), now)) {
      return true;
    }
  } catch (const Refusal& refusal) {
    answer(caller).set_error(refusal.what());
    give_back_ids(errands.front());
  }
  errands.pop_front();
  return true;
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

}  // namespace roost::controller
