#include "scheduler/forecast.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <vector>

#include "classad/effort.h"

namespace roost::scheduler {
namespace {

/// The controller waits for this, so it is a few hundredths of a second.
constexpr std::uint64_t most_effort = 200'000;
constexpr std::uint64_t effort_per_pass = 40;
/// The same for a line whose expressions are costly.
constexpr std::uint64_t most_steps = 5'000'000;
constexpr std::uint64_t steps_to_copy_a_group = 50;
constexpr std::uint64_t effort_to_copy_a_run = 10, effort_to_copy_alike_jobs = 2;

/// With this, the shared forecast takes a two-hundredth of the controller's time.
constexpr std::uint64_t effort_per_ms_of_rest = 25;
constexpr Duration shortest_life = std::chrono::seconds{2};
/// Whoever has just scrolled to a set waits for this part of the rest.
constexpr int hurry = 4;
constexpr std::size_t most_shared_sets = 2000;

/// For each job, its owner's jobs that come before it and could run.
std::map<JobId, std::uint64_t> own_jobs_ahead(const Line& line, const std::set<JobId>& jobs) {
  struct Gap {
    /// Jobs since the turn before, and those of them that in fact come after this one.
    std::uint64_t jobs = 0, behind = 0;
  };
  std::map<AccountId, std::map<Turn, Gap>> accounts;
  for (const JobId job : jobs) accounts[line[line.group_of(job).value()].account][line.turn_of(job)];
  line.for_each_group([&](const Group& group) {
    const auto account = accounts.find(group.account);
    if (account == accounts.end() || group.findings.could_ever_run == false) return;
    std::map<Turn, Gap>& gaps = account->second;
    for (const auto& [first, alike] : group.waiting) {
      auto next = gaps.upper_bound(first);
      if (next == gaps.end()) break;
      next->second.jobs += alike.count;
      const Turn end{first.priority, {first.job.set, first.job.proc + alike.count}};
      for (; next != gaps.end() && next->first < end; ++next)
        next->second.behind += end.job.proc - next->first.job.proc;
    }
  });
  std::map<JobId, std::uint64_t> ahead;
  for (const auto& [account, gaps] : accounts) {
    std::uint64_t so_far = 0;
    for (const auto& [turn, gap] : gaps) {
      so_far += gap.jobs;
      ahead[turn.job] = so_far - gap.behind;
    }
  }
  return ahead;
}

JobId job_of(const protocol::Explanation& why) { return {why.set(), why.proc()}; }

}  // namespace

void Forecast::Start::add_to(protocol::Explanation& explanation) const {
  if (at) explanation.set_expected_start(to_millis(*at));
  explanation.set_is_guess(is_guess);
  explanation.set_starts_before(starts_before);
}

Forecast::Forecast(const Scheduler& scheduler, std::span<const JobId> jobs, Time now) {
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

  std::set<JobId> unstarted{jobs.begin(), jobs.end()};
  Start next{now};
  Time& time = *next.at;
  bool is_stuck = false;
  for (; effort < most_effort && tally.steps() < most_steps;
       effort += effort_per_pass + ahead.line_.groups()) {
    classad::count_steps(effort_per_pass);
    for (const Placement& placement : ahead.plan(time, {.steps_per_user = steps_per_search})) {
      if (unstarted.erase(placement.job) > 0) starts[placement.job] = next;
      ++next.starts_before;
      expect(ahead.ledger_.runs().at(placement.job));
    }
    const auto then = sooner(
        ahead.next_pass(), endings.empty() ? std::nullopt : std::optional{std::get<Time>(*endings.begin())});
    is_stuck = !then;
    if (is_stuck || unstarted.empty()) break;
    time = std::max(time, *then);
    for (; !endings.empty() && std::get<Time>(*endings.begin()) <= time; endings.erase(endings.begin())) {
      next.is_guess |= std::get<bool>(*endings.begin());
      ahead.end(std::get<JobId>(*endings.begin()), time, false);
    }
  }
  effort += tally.steps() * most_effort / most_steps + scheduler.ledger_.runs().size() * effort_to_copy_a_run;
  scheduler.line_.for_each_group(
      [&](const Group& group) { effort += group.waiting.size() * effort_to_copy_alike_jobs; });

  for (const JobId job : unstarted) starts[job] = {std::nullopt, next.is_guess, next.starts_before};
  if (is_stuck || unstarted.empty()) return;
  const auto still_ahead = own_jobs_ahead(ahead.line_, unstarted);
  for (const auto& [job, at_first] : own_jobs_ahead(scheduler.line_, unstarted)) {
    const std::uint64_t left = still_ahead.at(job);
    if (left >= at_first) continue;
    const double stretch = static_cast<double>(at_first) / static_cast<double>(at_first - left);
    const double wait_ms = std::min(static_cast<double>((time - now).count()) * stretch, 1e15);
    starts[job].at = now + Duration{static_cast<std::int64_t>(wait_ms)};
    starts[job].starts_before = static_cast<std::uint64_t>(static_cast<double>(next.starts_before) * stretch);
  }
}

void SharedForecast::add_starts(const Scheduler& scheduler, protocol::Explanations& explanations, Time now) {
  std::vector<protocol::Explanation*> open;
  bool has_newcomer = false;
  for (protocol::Explanation& why : *explanations.mutable_jobs()) {
    if (why.never() || why.obstacle().kind() == protocol::Obstacle::NONE ||
        !scheduler.is_waiting(job_of(why)))
      continue;
    open.push_back(&why);
    if (asked_for_.size() < most_shared_sets) asked_for_[why.set()] = job_of(why);
    has_newcomer |= !starts_.contains(why.set());
  }
  const Duration life = has_newcomer ? rest_ / hurry : std::max(rest_, shortest_life);
  if (!open.empty() && (now >= made_at_ + life || now < made_at_)) renew(scheduler, now);
  for (protocol::Explanation* why : open) {
    if (const auto start = starts_.find(why->set()); start != starts_.end()) start->second.add_to(*why);
  }
}

void SharedForecast::renew(const Scheduler& scheduler, Time now) {
  std::vector<JobId> jobs;
  for (const auto& [set, job] : asked_for_) {
    if (scheduler.is_waiting(job)) jobs.push_back(job);
  }
  const Forecast forecast{scheduler, jobs, now};
  std::erase_if(starts_, [&](const auto& known) { return !asked_for_.contains(known.first); });
  for (const auto& [job, start] : forecast.starts) starts_[job.set] = start;
  asked_for_.clear();
  made_at_ = now;
  rest_ = Duration{forecast.effort / effort_per_ms_of_rest};
}

}  // namespace roost::scheduler
