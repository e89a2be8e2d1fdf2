#include "scheduler/forecast.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "classad/effort.h"

namespace roost::scheduler {
namespace {

/// The controller waits for this, so it is a few hundredths of a second.
constexpr std::uint64_t most_effort = 200'000;
constexpr std::uint64_t effort_per_pass = 40;
/// The same for a line whose expressions are costly.
constexpr std::uint64_t most_steps = 5'000'000;
constexpr std::uint64_t steps_to_copy_a_group = 50;

/// The owner's jobs that come before this one and could run.
std::uint64_t own_jobs_ahead(const Line& line, JobId job) {
  const Turn turn = line.turn_of(job);
  const Group& own = line[line.group_of(job).value()];
  std::uint64_t ahead = 0;
  line.for_each_group([&](const Group& group) {
    if (group.account != own.account || group.findings.could_ever_run == false) return;
    for (const auto& [first, jobs] : group.waiting) {
      if (first >= turn) break;
      const bool holds_it = first.priority == turn.priority && first.job.set == job.set &&
                            job.proc - first.job.proc < jobs.count;
      ahead += holds_it ? job.proc - first.job.proc : jobs.count;
    }
  });
  return ahead;
}

}  // namespace

Forecast::Forecast(const Scheduler& scheduler, JobId job, Time now) {
  const classad::Tally tally;
  Scheduler ahead = scheduler;
  classad::count_steps(ahead.line_.groups() * steps_to_copy_a_group);
  std::set<std::tuple<Time, JobId, bool>> endings;
  const auto expect = [&](const Run& run) {
    const Estimate estimate = scheduler.estimate(*run.needs, run.account);
    const Time likely = run.started + estimate.likely;
    // Of one that has outlasted that, we only know how long it has run.
    endings.emplace(likely > now ? likely : std::min(now + (now - run.started), std::max(run.ends_by, now)),
                    run.job, estimate.is_guess || std::min(likely, run.started + run.likely_time) <= now);
  };
  for (const auto& [id, run] : ahead.ledger_.runs()) expect(run);

  const std::uint64_t ahead_at_first = own_jobs_ahead(ahead.line_, job);
  Time time = now;
  for (std::uint64_t effort = 0; effort < most_effort && tally.steps() < most_steps;
       effort += effort_per_pass + ahead.line_.groups()) {
    classad::count_steps(effort_per_pass);
    for (const Placement& placement : ahead.plan(time, {.steps_per_user = steps_per_search})) {
      if (placement.job == job) {
        start = time;
        return;
      }
      ++starts_before;
      expect(ahead.ledger_.runs().at(placement.job));
    }
    const auto next = sooner(
        ahead.next_pass(), endings.empty() ? std::nullopt : std::optional{std::get<Time>(*endings.begin())});
    if (!next) return;
    time = std::max(time, *next);
    for (; !endings.empty() && std::get<Time>(*endings.begin()) <= time; endings.erase(endings.begin())) {
      is_guess |= std::get<bool>(*endings.begin());
      ahead.end(std::get<JobId>(*endings.begin()), time, false);
    }
  }

  const std::uint64_t left = own_jobs_ahead(ahead.line_, job);
  if (left >= ahead_at_first) return;
  const double stretch = static_cast<double>(ahead_at_first) / static_cast<double>(ahead_at_first - left);
  const double wait_ms = std::min(static_cast<double>((time - now).count()) * stretch, 1e15);
  start = now + Duration{static_cast<std::int64_t>(wait_ms)};
  starts_before = static_cast<std::uint64_t>(static_cast<double>(starts_before) * stretch);
}

}  // namespace roost::scheduler
