#include "simulator/replay.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <set>
#include <stdexcept>
#include <unordered_map>

#include "scheduler/scheduler.h"

namespace roost::simulator {
namespace {

/// Far enough from overflow that the scheduler can add its estimates.
constexpr Time end_of_time = from_millis(1'000'000'000'000'000);

/// Why no slot of the idle pool would take the job, or null.
const char* misfit(const Job& job, const scheduler::Site& site) {
  using namespace scheduler;
  const Needs needs = read_needs(job.origin, *job.ad, attributes_read(*job.ad, site), site, job.submitted);
  if (needs.flaw) return "refused by its queue, or a request that is no amount";
  if (needs.is_slotless) return nullptr;
  const char* reason = "too large for any node";
  for (std::size_t slot = 0; slot < site.slots().size(); ++slot) {
    const auto refusal = match(needs, Offer::idle(site, slot, job.submitted));
    if (!refusal)
      return fits_idle_pool(needs, site, job.submitted) ? nullptr : "needs more slots than there are";
    if (refusal->kind != protocol::Obstacle::TOO_LITTLE) reason = "matches no node";
  }
  return needs.reads_clock && reason == std::string_view{"matches no node"} ? nullptr : reason;
}

class Replay {
 public:
  Replay(const Workload& workload, const Pool& pool, const Pace& pace)
      : scheduler_{pool.policy, pool.nodes}, pace_{pace}, outcome_{.dropped = workload.dropped} {
    const scheduler::Site& site = scheduler_.site();
    node_index_.resize(pool.nodes.size());
    for (std::size_t index = 0; index < pool.nodes.size(); ++index) {
      node_index_[site.find_node(pool.nodes[index].name()).value()] = index;
    }
    neighbours_.resize(pool.nodes.size());

    std::unordered_map<const classad::Ad*, const char*> misfits;
    for (const Job& job : workload.jobs) {
      const auto [known, is_new] = misfits.try_emplace(job.ad.get());
      if (is_new) known->second = misfit(job, site);
      if (known->second != nullptr) {
        ++outcome_.dropped[known->second];
      } else {
        outcome_.runs.push_back({.job = &job, .ready = job.submitted, .start = Time::max()});
      }
    }
    for (std::size_t run = 0; run < outcome_.runs.size(); ++run) expect(run);
  }

  Outcome run() && {
    while (const auto next = next_instant()) {
      now_ = *next;
      if (now_ > end_of_time) throw std::runtime_error{"the replay would last over 30,000 years"};
      end_jobs();
      submit_jobs();
      for (const scheduler::Placement& placement : scheduler_.plan(now_)) start(placement);
    }
    const auto never_started = [](const Run& run) { return run.start == Time::max(); };
    if (const std::size_t count = std::erase_if(outcome_.runs, never_started)) {
      outcome_.dropped["never allowed to start"] += count;
    }
    return std::move(outcome_);
  }

 private:
  struct Neighbour {
    std::size_t run;
    double speed = 1;
  };

  /// Stands for some jobs that others come after.
  struct Gate {
    std::size_t unfinished = 0;
    std::vector<std::size_t> runs_behind;
  };
  using Event = std::pair<Time, std::size_t>;

  const Job& job_of(std::size_t run) const { return *outcome_.runs[run].job; }

  /// The job's run, or the first after it.
  std::size_t find(JobId job) const {
    const auto id_of = [](const Run& run) { return run.job->id; };
    return std::ranges::lower_bound(outcome_.runs, job, {}, id_of) - outcome_.runs.begin();
  }

  void expect(std::size_t run) {
    for (const protocol::Range& range : job_of(run).after) {
      const std::size_t count = find({range.set, range.end}) - find({range.set, range.first});
      if (count == 0) continue;
      gates_.try_emplace(range, Gate{count}).first->second.runs_behind.push_back(run);
      ++closed_gates_[run];
    }
    if (!closed_gates_.contains(run)) arrivals_.emplace(outcome_.runs[run].ready, run);
  }

  void open_gates(JobId ended) {
    for (auto next = gates_.lower_bound({ended.set}); next != gates_.end();) {
      auto& [range, gate] = *next;
      if (range.set != ended.set || range.first > ended.proc) break;
      if (ended.proc >= range.end || --gate.unfinished > 0) {
        ++next;
        continue;
      }
      for (const std::size_t run : gate.runs_behind) {
        Time& ready = outcome_.runs[run].ready;
        ready = std::max(ready, now_);
        if (--closed_gates_[run] == 0) arrivals_.emplace(ready, run);
      }
      next = gates_.erase(next);
    }
  }

  std::optional<Time> next_instant() {
    std::optional<Time> next;
    if (!endings_.empty()) next = endings_.begin()->first;
    if (!arrivals_.empty()) next = sooner(next, arrivals_.top().first);
    // Requirements that read the clock ask for passes for ever, whether or not they will come true.
    if (next) idle_since_.reset();
    if (!next && !idle_since_) idle_since_ = now_;
    const auto pass = scheduler_.next_pass();
    if (!pass || (idle_since_ && now_ - *idle_since_ > std::chrono::weeks{1})) return next;
    // A log in whole seconds gives a schedule in whole seconds.
    return sooner(next, std::chrono::ceil<std::chrono::seconds>(std::max(*pass, now_ + Duration{1})));
  }

  void end_jobs() {
    while (!endings_.empty() && endings_.begin()->first <= now_) {
      const std::size_t index = endings_.extract(endings_.begin()).value().second;
      const Run& run = outcome_.runs[index];
      scheduler_.end(run.job->id, now_, run.job->runs_its_course);
      open_gates(run.job->id);
      if (!pace_ || run.slot == 0) continue;
      std::erase_if(neighbours_[run.node], [&](const Neighbour& other) { return other.run == index; });
      set_speeds(run.node);
    }
  }

  void submit_jobs() {
    const auto due = [&]() -> const Job* {
      return !arrivals_.empty() && arrivals_.top().first <= now_ ? &job_of(arrivals_.top().second) : nullptr;
    };
    while (const Job* first = due()) {
      scheduler::WaitingJobs jobs{first->id, 0, first->origin, now_};
      const auto follows_on = [&](const Job* job) {
        return job != nullptr && job->id == JobId{first->id.set, first->id.proc + jobs.count} &&
               job->ad == first->ad && job->origin.program == first->origin.program;
      };
      for (; follows_on(due()); arrivals_.pop()) ++jobs.count;
      scheduler_.add_waiting(jobs, *first->ad, now_);
    }
  }

  void start(const scheduler::Placement& placement) {
    const std::size_t index = find(placement.job);
    Run& run = outcome_.runs[index];
    run.start = now_;
    run.end = now_ + run.job->run_time;
    endings_.emplace(run.end, index);
    if (!placement.slot) return;

    const scheduler::Site::Slot& slot = scheduler_.site().slots()[*placement.slot];
    run.node = node_index_[slot.node];
    run.slot = slot.description.id();
    for (std::size_t rank = 0; rank <= placement.mates.size(); ++rank) {
      const ads::Resources booked = scheduler_.booking_of(placement.job, rank);
      run.cpus += ads::amount_of(booked, "Cpus");
      run.gpus += ads::amount_of(booked, "GPUs");
    }
    if (!pace_) return;
    neighbours_[run.node].push_back({index});
    set_speeds(run.node);
  }

  /// Stretches or shrinks what is left of each run on the node.
  void set_speeds(std::size_t node) {
    std::vector<const Job*> jobs;
    for (const Neighbour& neighbour : neighbours_[node]) jobs.push_back(&job_of(neighbour.run));
    for (auto& [index, speed] : neighbours_[node]) {
      Run& run = outcome_.runs[index];
      const double work_left = static_cast<double>((run.end - now_).count()) * speed;
      speed = pace_(*run.job, jobs);
      endings_.erase({run.end, index});
      run.end = now_ + Duration{std::llround(work_left / speed)};
      endings_.emplace(run.end, index);
    }
  }

  scheduler::Scheduler scheduler_;
  const Pace& pace_;
  Outcome outcome_;
  /// The pool's index for each of the site's nodes.
  std::vector<std::size_t> node_index_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> arrivals_;
  std::set<Event> endings_;
  std::map<protocol::Range, Gate> gates_;
  /// How many each run is behind.
  std::map<std::size_t, std::size_t> closed_gates_;
  /// The runs on each node. They are kept only for a pace.
  std::vector<std::vector<Neighbour>> neighbours_;
  Time now_ = from_millis(-1);
  /// Since when nothing has run, with nothing more to come.
  std::optional<Time> idle_since_;
};

}  // namespace

Outcome replay(const Workload& workload, const Pool& pool, const Pace& pace) {
  return Replay{workload, pool, pace}.run();
}

}  // namespace roost::simulator
