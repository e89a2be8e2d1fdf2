#include "controller/dependents.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "classad/effort.h"
#include "protocol/phases.h"

namespace roost::controller {
namespace {

using ads::Awaits;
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

/// The first of the jobs that is in none of the runs, or the range's end.
std::uint32_t first_outside(const Runs& runs, Range range) {
  for (auto run = first_overlap(runs, range); run != runs.end() && run->first <= range.first; ++run)
    range.first = run->second;
  return std::min(range.first, range.end);
}

bool have_finished(const Range& jobs, const Queue& queue) {
  return protocol::unfinished(queue.unfinished(jobs, 1)) == 0;
}

/// Moves the waiters for each range that has changed to `woken`, if `is_due` says so of the range. Many may
/// wait for the same jobs, which are looked at once.
void wake(auto& waits, const Range& changed, std::vector<Range>& woken, const auto& is_due) {
  for (auto wait = waits.begin(); wait != waits.end() && wait->first.first < changed.end;) {
    const Range range = wait->first;
    const auto others = waits.upper_bound({range, {std::numeric_limits<SetId>::max()}});
    if (changed.first < range.end && is_due(range)) {
      for (; wait != others; wait = waits.erase(wait)) woken.push_back(wait->second);
    }
    wait = others;
  }
}

}  // namespace

void Dependents::Awaited::note(const Range& jobs, protocol::Phase phase, bool have_run) {
  is_unsuccessful(phase) ? insert(unsuccessful, jobs) : erase(unsuccessful, jobs);
  is_unsuccessful(phase) && !have_run ? insert(never_started, jobs) : erase(never_started, jobs);
}

std::optional<std::string> Dependents::Awaited::disappointment(const Range& jobs, Awaits awaits,
                                                               bool is_over) const {
  const auto say = [&](std::uint32_t proc, const char* what) {
    return fmt::format("its dependency {} {}", to_string({jobs.set, std::max(proc, jobs.first)}), what);
  };
  if (awaits == Awaits::success) {
    if (const auto run = first_overlap(unsuccessful, jobs); run != unsuccessful.end())
      return say(run->first, "failed or was cancelled");
  } else if (awaits == Awaits::start) {
    if (const auto run = first_overlap(never_started, jobs); run != never_started.end())
      return say(run->first, "was cancelled before it had started");
  } else if (awaits == Awaits::failure && is_over) {
    const std::uint32_t succeeded = first_outside(unsuccessful, jobs);
    if (succeeded < std::min(jobs.end, job_count.value_or(0))) return say(succeeded, "has not failed");
  }
  return std::nullopt;
}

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
  unknown_.insert(id);
  for (const protocol::Stretch& kept : info == nullptr || info->counts().kept_in_queue() == 0
                                           ? std::vector<protocol::Stretch>{}
                                           : queue.select({id, 0, info->job_count()})) {
    set.note(protocol::range_of(kept), kept.record().phase(), kept.record().starts() > 0);
  }
  return set;
}

Dependents::Verdict Dependents::check(const Range& jobs, std::span<const ads::Prerequisite> prerequisites,
                                      bool are_edited, const Queue& queue) {
  classad::count_steps(prerequisites.size() * steps_per_prerequisite);
  Verdict verdict;
  for (const auto& [text, range, awaits] : prerequisites) {
    if (!range || (!are_edited && JobId{range->set, range->end} > JobId{jobs.set, jobs.first}))
      return {fmt::format("its dependency '{}' names no earlier job", text)};
    touched_.insert(range->set);
    Awaited& set = awaited(range->set, queue);
    if (set.job_count && range->first >= *set.job_count)
      return {fmt::format("its dependency {} does not exist", text)};
    const bool is_over = set.job_count && (awaits == Awaits::start ? queue.unstarted(*range, 1) == 0
                                                                   : have_finished(*range, queue));
    if (auto failure = set.disappointment(*range, awaits, is_over)) return {std::move(failure)};
    if (is_over) continue;
    Waits& waits = awaits == Awaits::start          ? set.for_start
                   : range->end - range->first == 1 ? set.for_one_job
                                                    : set.for_many;
    waits.emplace(*range, jobs);
    verdict.must_wait = true;
  }
  return verdict;
}

std::vector<Range> Dependents::note_change(const Range& changed, protocol::Phase phase, bool have_run,
                                           const Queue& queue) {
  std::vector<Range> woken;
  const auto entry = sets_.find(changed.set);
  if (entry == sets_.end()) return woken;
  Awaited& set = entry->second;
  set.note(changed, phase, have_run);
  if (have_run || phase == protocol::CANCELLED) {
    wake(set.for_start, changed, woken,
         [&](const Range& range) { return !have_run || queue.unstarted(range, 1) == 0; });
  }
  if (protocol::is_finished(phase)) {
    auto one = set.for_one_job.lower_bound({{changed.set, changed.first, 0}, {}});
    for (; one != set.for_one_job.end() && one->first.first < changed.end; one = set.for_one_job.erase(one))
      woken.push_back(one->second);
    wake(set.for_many, changed, woken,
         [&](const Range& range) { return is_unsuccessful(phase) || have_finished(range, queue); });
  }
  if (!woken.empty()) touched_.insert(changed.set);
  return woken;
}

std::vector<Range> Dependents::learn(std::span<const SetId> sets, std::span<const store::Recalled> recalled) {
  std::vector<Range> woken;
  for (const SetId id : sets) {
    Awaited& set = sets_[id];
    set.job_count = 0;
    unknown_.erase(id);
    touched_.insert(id);
    for (auto* waits : {&set.for_one_job, &set.for_many, &set.for_start}) {
      for (const auto& [range, waiters] : std::exchange(*waits, {})) woken.push_back(waiters);
    }
  }
  for (const auto& [stored, rows] : recalled) {
    Awaited& set = sets_[stored.info.id()];
    set.job_count = stored.info.job_count();
    for (const auto& [id, jobs] : rows)
      set.note(protocol::range_of(jobs), jobs.record().phase(), jobs.record().starts() > 0);
  }
  return woken;
}

void Dependents::tidy() {
  // A job that waits for one set's history also needs what is known of its other sets, or it would ask for
  // ever.
  if (!unknown_.empty()) return;
  for (const SetId id : std::exchange(touched_, {})) {
    const Awaited& set = sets_.at(id);
    if (set.for_one_job.empty() && set.for_many.empty() && set.for_start.empty()) sets_.erase(id);
  }
}

}  // namespace roost::controller
