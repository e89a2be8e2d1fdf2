#include "controller/waiting.h"

#include <algorithm>
#include <array>

#include "ads/values.h"
#include "controller/commands.h"
#include "controller/needs.h"
#include "controller/origin.h"
#include "controller/policy.h"
#include "protocol/phases.h"

namespace roost::controller {
namespace {

constexpr int most_slices_of_grace = 50;
/// For its booking, its log and its order.
constexpr std::uint64_t ads_per_start = 3;

/// A job that was released while its run was still being stopped waits for that too.
bool may_start(const protocol::JobRecord& record) {
  return record.phase() == protocol::WAITING && !protocol::has_live_run(record);
}

}  // namespace

void Waiting::start_over() {
  unsorted_ = {};
  slices_of_grace_ = most_slices_of_grace;
  for (const protocol::Range& set : queue_.everything())
    unsorted_.of(queue_.owner_of(set.set)).push_back({set});
}

void Waiting::note(const protocol::Stretch& jobs) {
  if (may_start(jobs.record())) look_again_at(std::array{protocol::range_of(jobs)});
}

void Waiting::look_again_at(std::span<const protocol::Range> jobs) {
  for (const protocol::Range& range : jobs) {
    if (const protocol::SetInfo* set = queue_.find_set(range.set))
      unsorted_.of(set->owner()).push_front({range});
  }
}

bool Waiting::has_room(const std::string& owner, const Unsorted& next) const {
  return scheduler_.weight_of(owner) < most_groups_ * (next.is_begun ? 1 : 2) ||
         scheduler_.is_waiting({next.jobs.set, next.jobs.first});
}

std::set<std::string> Waiting::being_sorted() const {
  std::set<std::string> owners;
  for (const auto& [owner, unsorted] : unsorted_.queues()) {
    if (has_room(owner, unsorted.front())) owners.insert(owner);
  }
  return owners;
}

void Waiting::sort_some(const ApplyToPortion& apply, Time now) {
  unsorted_.serve([&](const std::string& owner, std::deque<Unsorted>& unsorted) {
    if (!has_room(owner, unsorted.front())) return false;
    Unsorted rest{unsorted.front().jobs, true};
    unsorted.pop_front();
    rest.jobs.first = sort_first_of(rest.jobs, apply, now);
    if (rest.jobs.first < rest.jobs.end)
      unsorted.insert(has_room(owner, rest) ? unsorted.begin() : unsorted.end(), rest);
    return true;
  });
  if (slices_of_grace_ > 0) slices_of_grace_ = being_sorted().empty() ? 0 : slices_of_grace_ - 1;
  // It would lose the reservation in a pass that did not find it.
  if (const auto job = scheduler_.reserved_job(); job && !unsorted_.empty() && !scheduler_.is_waiting(*job))
    sort_first_of({job->set, job->proc, job->proc + 1}, apply, now);
}

std::uint32_t Waiting::sort_first_of(const protocol::Range& range, const ApplyToPortion& apply, Time now) {
  auto jobs = queue_.first_in(range);
  if (!jobs) return range.end;
  if (!may_start(jobs->record())) return protocol::end_of(*jobs);
  const auto ads = queue_.ads(range.set);
  const classad::Tally making;
  const classad::Ad job = ads->ad(jobs->first(), jobs->record());
  const std::uint64_t steps_per_start = making.steps() * ads_per_start;
  std::vector<std::string> read = scheduler_.attributes_read(job).attributes;
  std::ranges::move(ads::prerequisite_attributes(), std::back_inserter(read));
  jobs->set_count(ads->alike(*jobs, jobs->first(), job, std::move(read)));
  if (job.find(ads::submit_error) != nullptr) {
    const std::uint32_t proc = jobs->first();
    Change change{std::move(*jobs), now};
    hold(change, make_hold(HoldCode::cannot_execute,
                           "The job cannot be made: " + ads::string_of(job, ads::submit_error)));
    return proc + apply(std::move(change));
  }

  const auto [failure, must_wait] = dependents_.check(protocol::range_of(*jobs), ads::prerequisites_of(job),
                                                      has_edited_needs(jobs->record()), queue_);
  const JobId first = protocol::first_job(*jobs);
  const Time since = std::min(from_millis(jobs->record().phase_since()), now);  // The calendar may step back.
  if (must_wait || (!failure && is_barred_(*jobs, job)) ||
      (!failure && scheduler_.add_waiting(
                       {first, jobs->count(), origin_of(*queue_.find_set(range.set)), since, steps_per_start},
                       job, now))) {
    return protocol::end_of(*jobs);
  }
  Change change{std::move(*jobs), now};
  failure ? cancel(change, *failure) : hold(change, hold_for_cost("requirements, rank or requests"));
  return first.proc + apply(std::move(change));
}

}  // namespace roost::controller
