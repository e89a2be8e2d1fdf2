#include "controller/patrol.h"

#include <algorithm>

#include "controller/policy.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;

constexpr int ads_per_slice = 200;
constexpr Duration shortest_pause = 1s, longest_pause = 10s;
/// Keeps the rounds of a very long queue to a small share of the time.
constexpr std::size_t ads_per_millisecond = 4;

}  // namespace

void Patrol::consider(const ads::JobAds& ads, const protocol::Stretch& jobs, Time now) {
  if (sets_.contains(jobs.set())) return;
  const classad::Ad first = ads.ad(jobs.first(), jobs.record());
  const bool speaks_for_all = ads.alike(jobs, jobs.first(), first, periodic_attributes()) == jobs.count();
  if (speaks_for_all && !has_periodic_policy(first)) return;
  if (sets_.empty()) next_round_ = Time::max();
  sets_.insert(jobs.set());
  note_change(jobs.set(), now);
}

void Patrol::note_change(SetId set, Time now) {
  if (!sets_.contains(set)) return;
  last_change_ = now;
  next_round_ = std::min(next_round_, now + pause(now));
}

Duration Patrol::pause(Time now) const {
  const Duration wanted =
      interval_ > 0s ? interval_ : std::clamp((now - last_change_) / 8, shortest_pause, longest_pause);
  return std::max(wanted, Duration{ads_in_round_ / ads_per_millisecond});
}

std::optional<Time> Patrol::due() const {
  if (sets_.empty()) return std::nullopt;
  return next_round_;
}

void Patrol::begin_round(const Queue& queue) {
  ads_in_round_ = 0;
  std::erase_if(sets_, [&](SetId id) { return queue.find_set(id) == nullptr; });
  for (const SetId id : sets_) round_.push_back({id, 0, queue.find_set(id)->job_count()});
}

std::vector<Change> Patrol::walk(Queue& queue, Time now) {
  std::vector<Change> changes;
  if (sets_.empty() || now < next_round_) return changes;
  if (round_.empty()) begin_round(queue);
  for (int made = 0; made < ads_per_slice && !round_.empty(); ++made, ++ads_in_round_) {
    protocol::Range& rest = round_.front();
    auto jobs = queue.first_in(rest);
    if (!jobs) {
      round_.pop_front();
      continue;
    }
    const auto ads = queue.ads(rest.set);
    classad::Ad job = ads->ad(jobs->first(), jobs->record());
    jobs->set_count(ads->alike(*jobs, jobs->first(), job, periodic_attributes()));
    rest.first = protocol::end_of(*jobs);
    Change change{std::move(*jobs), now};
    if (apply_periodic_policy(change, std::move(job))) changes.push_back(std::move(change));
  }
  if (round_.empty()) next_round_ = now + pause(now);
  return changes;
}

}  // namespace roost::controller
