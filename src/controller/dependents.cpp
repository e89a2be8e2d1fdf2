#include "controller/dependents.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "classad/effort.h"
#include "protocol/phases.h"

namespace roost::controller {
namespace {

using protocol::Range;
using Runs = std::map<std::uint32_t, std::uint32_t>;

constexpr std::uint64_t steps_per_prerequisite = 20;

bool is_unsuccessful(protocol::Phase phase) {
  return phase == protocol::FAILED || phase == protocol::CANCELLED;
}

Runs::const_iterator first_overlap(const Runs& runs, const Range& range) {
  auto run = runs.upper_bound(range.first);
  if (run != runs.begin() && std::prev(run)->second > range.first) --run;
  return run != runs.end() && run->first < range.end ? run : runs.end();
}

void erase(Runs& runs, const Range& range) {
  for (auto run = first_overlap(runs, range); run != runs.end(); run = first_overlap(runs, range)) {
    const auto [first, end] = *run;
    runs.erase(run);
    if (first < range.first) runs.emplace(first, range.first);
    if (range.end < end) runs.emplace(range.end, end);
  }
}

void insert(Runs& runs, const Range& range) {
  erase(runs, range);
  runs.emplace(range.first, range.end);
}

bool have_finished(const Range& jobs, const Queue& queue) {
  return protocol::unfinished(queue.unfinished(jobs, 1)) == 0;
}

}  // namespace

Dependents::Awaited& Dependents::awaited(SetId id, const Queue& queue) {
  const auto [entry, is_new] = sets_.try_emplace(id);
  Awaited& set = entry->second;
  if (!is_new) return set;
  const protocol::SetInfo* info = queue.find_set(id);
  if (info != nullptr && info->counts().failed() + info->counts().cancelled() == 0) {
    set.job_count = info->job_count();
    return set;
  }
  questions_.push_back(id);
  for (const protocol::Stretch& kept : info == nullptr || info->counts().kept_in_queue() == 0
                                           ? std::vector<protocol::Stretch>{}
                                           : queue.select({id, 0, info->job_count()})) {
    if (is_unsuccessful(kept.record().phase())) insert(set.unsuccessful, protocol::range_of(kept));
  }
  return set;
}

Dependents::Verdict Dependents::check(const Range& jobs, std::span<const ads::Prerequisite> prerequisites,
                                      const Queue& queue) {
  classad::count_steps(prerequisites.size() * steps_per_prerequisite);
  Verdict verdict;
  for (const auto& [text, range, must_succeed] : prerequisites) {
    // Only earlier jobs can be waited for, so there are no cycles.
    if (!range || JobId{range->set, range->end} > JobId{jobs.set, jobs.first}) {
      return {fmt::format("its dependency '{}' names no earlier job", text)};
    }
    needs_tidying_ = true;
    Awaited& set = awaited(range->set, queue);
    if (set.job_count && range->first >= *set.job_count)
      return {fmt::format("its dependency {} does not exist", text)};
    if (const auto failed = first_overlap(set.unsuccessful, *range);
        must_succeed && failed != set.unsuccessful.end()) {
      return {fmt::format("its dependency {} failed or was cancelled",
                          to_string({range->set, std::max(failed->first, range->first)}))};
    }
    if (set.job_count && have_finished(*range, queue)) continue;
    (range->end - range->first == 1 ? set.for_one_job : set.for_many).emplace(*range, jobs);
    verdict.must_wait = true;
  }
  return verdict;
}

std::vector<Range> Dependents::note_change(const Range& changed, protocol::Phase phase, const Queue& queue) {
  std::vector<Range> woken;
  const auto entry = sets_.find(changed.set);
  if (entry == sets_.end()) return woken;
  Awaited& set = entry->second;
  erase(set.unsuccessful, changed);
  if (is_unsuccessful(phase)) insert(set.unsuccessful, changed);
  if (!protocol::is_finished(phase)) return woken;

  auto one = set.for_one_job.lower_bound({{changed.set, changed.first, 0}, {}});
  for (; one != set.for_one_job.end() && one->first.first < changed.end; one = set.for_one_job.erase(one))
    woken.push_back(one->second);
  // Many may wait for the same jobs, which are looked at once.
  for (auto many = set.for_many.begin(); many != set.for_many.end() && many->first.first < changed.end;) {
    const Range range = many->first;
    const auto others = set.for_many.upper_bound({range, {std::numeric_limits<SetId>::max()}});
    if (changed.first < range.end && (is_unsuccessful(phase) || have_finished(range, queue))) {
      for (; many != others; many = set.for_many.erase(many)) woken.push_back(many->second);
    }
    many = others;
  }
  needs_tidying_ |= !woken.empty();
  return woken;
}

std::vector<Range> Dependents::learn(std::span<const SetId> sets, std::span<const store::Recalled> recalled) {
  std::vector<Range> woken;
  for (const SetId id : sets) {
    Awaited& set = sets_[id];
    set.job_count = 0;
    for (auto* waits : {&set.for_one_job, &set.for_many}) {
      for (const auto& [range, waiters] : std::exchange(*waits, {})) woken.push_back(waiters);
    }
  }
  for (const auto& [stored, rows] : recalled) {
    Awaited& set = sets_[stored.info.id()];
    set.job_count = stored.info.job_count();
    for (const store::Recalled::Row& row : rows) insert(set.unsuccessful, protocol::range_of(row.stretch));
  }
  needs_tidying_ = true;
  return woken;
}

void Dependents::tidy() {
  // A job that waits for one set's history also needs what is known of its other sets, or it would ask for
  // ever.
  const auto is_unknown = [](const auto& entry) { return !entry.second.job_count; };
  if (!needs_tidying_ || std::ranges::any_of(sets_, is_unknown)) return;
  needs_tidying_ = false;
  std::erase_if(sets_, [](const auto& entry) {
    const Awaited& set = entry.second;
    return set.job_count && set.for_one_job.empty() && set.for_many.empty();
  });
}

}  // namespace roost::controller
