#include "controller/patrol.h"

#include <algorithm>

#include "controller/policy.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_pause = 1s, longest_pause = 10s;
/// Keeps the rounds of a very long queue to a small share of the time.
constexpr std::uint64_t steps_per_millisecond = 2000;

/// Takes the first alike jobs off the range, and applies their policies.
void visit(protocol::Range& rest, Queue& queue, const ApplyToPortion& apply, Time now) {
  auto jobs = queue.first_in(rest);
  if (!jobs) {
    rest.first = rest.end;
    return;
  }
  const auto ads = queue.ads(rest.set);
  classad::Ad job = ads->ad(jobs->first(), jobs->record());
  jobs->set_count(ads->alike(*jobs, jobs->first(), job, periodic_attributes()));
  Change change{std::move(*jobs), now};
  rest.first = change.jobs.first();
  rest.first +=
      apply_periodic_policy(change, std::move(job)) ? apply(std::move(change)) : change.jobs.count();
}

}  // namespace

bool Patrol::is_on_beat(const std::string& owner, SetId set) const {
  const auto beat = beats_.find(owner);
  return beat != beats_.end() && beat->second.sets.contains(set);
}

void Patrol::consider_inherited(Queue& queue, Time now) {
  const classad::Tally tally;
  const JobId from = std::exchange(next_inherited_, {end_of_inherited_, 0});
  queue.for_each(from, [&](const protocol::Stretch& jobs) {
    if (jobs.set() >= end_of_inherited_) return false;
    if (tally.steps() > steps_per_slice) {
      next_inherited_ = protocol::first_job(jobs);
      return false;
    }
    consider(*queue.ads(jobs.set()), jobs, now);
    // They must not start before their policies have had a say. Runs get a moment to tell of their ends.
    const std::string& owner = queue.owner_of(jobs.set());
    if (jobs.record().phase() == protocol::WAITING && is_on_beat(owner, jobs.set()))
      rounds_.of(owner).push_back(protocol::range_of(jobs));
    return true;
  });
}

void Patrol::consider(const ads::JobAds& ads, const protocol::Stretch& jobs, Time now) {
  if (!is_on_beat(ads.owner(), jobs.set()) && may_have_periodic_policy(ads, jobs))
    add(ads.owner(), jobs.set(), now);
}

void Patrol::add(const std::string& owner, SetId set, Time now) {
  beats_[owner].sets.insert(set);
  note_change(owner, set, now);
}

void Patrol::note_change(const std::string& owner, SetId set, Time now) {
  const auto found = beats_.find(owner);
  if (found == beats_.end() || !found->second.sets.contains(set)) return;
  Beat& beat = found->second;
  beat.last_change = now;
  beat.next_round = std::min(beat.next_round, now + pause(beat, now));
}

Duration Patrol::pause(const Beat& beat, Time now) const {
  const Duration wanted =
      interval_ > 0s ? interval_ : std::clamp((now - beat.last_change) / 8, shortest_pause, longest_pause);
  return std::max(wanted, Duration{beat.steps_in_round / steps_per_millisecond});
}

std::optional<Time> Patrol::due() const {
  if (next_inherited_.set < end_of_inherited_) return Time{};
  std::optional<Time> next;
  for (const auto& [owner, beat] : beats_) next = sooner(next, beat.next_round);
  return next;
}

void Patrol::set_back(Duration step) {
  for (auto& [owner, beat] : beats_) {
    beat.next_round -= step;
    beat.last_change -= step;
  }
}

void Patrol::begin_rounds(const Queue& queue, Time now) {
  for (auto& [owner, beat] : beats_) {
    if (now < beat.next_round || rounds_.has(owner)) continue;
    beat.steps_in_round = 0;
    std::erase_if(beat.sets, [&](SetId id) { return queue.find_set(id) == nullptr; });
    for (const SetId id : beat.sets) rounds_.of(owner).push_back({id, 0, queue.find_set(id)->job_count()});
  }
  std::erase_if(beats_, [](const auto& entry) { return entry.second.sets.empty(); });
}

void Patrol::walk(Queue& queue, const ApplyToPortion& apply, Time now) {
  if (next_inherited_.set < end_of_inherited_) consider_inherited(queue, now);
  begin_rounds(queue, now);
  rounds_.serve([&](const std::string& owner, std::deque<protocol::Range>& round) {
    const classad::Tally tally;
    visit(round.front(), queue, apply, now);
    if (round.front().first >= round.front().end) round.pop_front();
    Beat& beat = beats_.at(owner);
    beat.steps_in_round += tally.steps();
    if (round.empty()) beat.next_round = now + pause(beat, now);
    return true;
  });
}

}  // namespace roost::controller
