#include "scheduler/demand.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "classad/effort.h"
#include "scheduler/scheduler.h"

namespace roost::scheduler {
namespace {

using namespace std::chrono_literals;

/// Nothing is known of how long a first job runs, so one that the lab could run gives it this long.
constexpr Duration grace = 10s;
/// An allocation would hardly be there sooner.
constexpr Duration horizon = 20s;
/// Runs come within the horizon, or outlast their estimates, with no event to tell of it.
constexpr Duration second_thoughts = 2s;
/// For looking ahead, and for each owner's packing: some milliseconds.
constexpr std::uint64_t most_steps = 500'000;
constexpr std::uint64_t steps_per_pass = 200, steps_per_copy = 50, steps_per_seat = 10;
/// With this, the questions take about a hundredth of the controller's time.
constexpr std::uint64_t steps_per_ms_of_rest = 1000;
constexpr Duration shortest_rest = 50ms;

}  // namespace

/// Seats one owner's waiting jobs, in their order, in allocations that are yet to come.
class Packing {
 public:
  /// Those that have waited since after `latest` are left out, if the lab could ever run them.
  Packing(const Scheduler& scheduler, const std::string& owner, std::span<const Supply> supplies, Time latest,
          Time now);

  /// The scheduler as it should be at the horizon, once those of the lab's runs have ended that there is
  /// reason to think will. Nothing if there are none.
  static std::optional<Scheduler> ahead_of(const Scheduler& scheduler, Time now);

  bool is_empty() const { return bins_.empty(); }
  std::uint32_t filled(std::size_t supply) const;
  /// When the first job that is deferred may start.
  std::optional<Time> look_again() const { return look_again_; }

 private:
  struct Source {
    std::size_t supply, node;
    std::uint32_t left;
  };
  struct Bin {
    std::size_t supply;
    Seating seating;
  };

  void pack(const Group& group);
  std::uint64_t ripe_jobs(const Group& group) const;
  std::uint64_t allowed_by_caps(const Group& group) const;
  static std::uint64_t fill(Bin& bin, const Needs& needs, std::uint64_t jobs);
  bool is_spent() const { return tally_.steps() > most_steps; }

  const Scheduler& scheduler_;
  const Site& site_;
  Time latest_, now_;
  classad::Tally tally_;
  /// Allocations that are coming stand before those that would have to be asked for.
  std::vector<Source> sources_;
  std::vector<Bin> bins_;
  std::map<std::string, double> claimed_;
  std::optional<Time> look_again_;
};

Packing::Packing(const Scheduler& scheduler, const std::string& owner, std::span<const Supply> supplies,
                 Time latest, Time now)
    : scheduler_{scheduler}, site_{scheduler.site()}, latest_{latest}, now_{now} {
  for (const bool is_coming : {true, false}) {
    for (std::size_t at = 0; at < supplies.size(); ++at) {
      const Supply& supply = supplies[at];
      const auto node = supply.owner == owner ? site_.find_prospect(owner, supply.outlet) : std::nullopt;
      const std::uint32_t coming = std::min(supply.coming, supply.most);
      if (node) sources_.push_back({at, *node, is_coming ? coming : supply.most - coming});
    }
  }
  for (const Line::Lane& lane : scheduler.line_.lanes()) {
    for (const auto& [turn, id] : lane.groups) {
      const Group& group = scheduler.line_[id];
      if (group.needs->origin.owner != owner || is_spent()) break;
      if (group.needs->may_overflow && scheduler.could_ever_run(group, now)) pack(group);
    }
  }
}

std::uint32_t Packing::filled(std::size_t supply) const {
  return std::ranges::count(bins_, supply, &Bin::supply);
}

void Packing::pack(const Group& group) {
  const Needs& needs = *group.needs;
  classad::count_steps(steps_per_seat);
  if (needs.not_before > now_) {
    look_again_ = sooner(look_again_, needs.not_before);
    return;
  }
  const std::uint64_t jobs = std::min(ripe_jobs(group), allowed_by_caps(group));
  std::uint64_t left = jobs;
  for (auto bin = bins_.begin(); bin != bins_.end() && left > 0; ++bin) left -= fill(*bin, needs, left);
  for (Source& source : sources_) {
    for (; source.left > 0 && left > 0 && !is_spent(); --source.left) {
      Bin bin{source.supply, Seating::idle(site_, source.node, now_)};
      const std::uint64_t seated = fill(bin, needs, left);
      if (seated == 0) break;
      left -= seated;
      bins_.push_back(std::move(bin));
    }
  }
  for (const Claim& claim : needs.claims)
    claimed_[claim.key] += claim.amount * static_cast<double>(jobs - left);
}

std::uint64_t Packing::ripe_jobs(const Group& group) const {
  if (!scheduler_.could_run_in_lab(group, now_)) return group.size;
  std::uint64_t ripe = 0;
  classad::count_steps(group.waiting.size() / steps_per_seat);
  for (const auto& [turn, jobs] : group.waiting) ripe += jobs.since <= latest_ ? jobs.count : 0;
  return ripe;
}

std::uint64_t Packing::allowed_by_caps(const Group& group) const {
  auto allowed = static_cast<double>(group.size);
  for (const Claim& claim : group.needs->claims) {
    const auto packed = claimed_.find(claim.key);
    const double room =
        scheduler_.room_under(claim, group.first().job) - (packed == claimed_.end() ? 0 : packed->second);
    allowed = std::clamp(std::floor(room / claim.amount), 0.0, allowed);
  }
  return static_cast<std::uint64_t>(allowed);
}

/// Returns how many of the jobs it has seated.
std::uint64_t Packing::fill(Bin& bin, const Needs& needs, std::uint64_t jobs) {
  const std::size_t ranks = needs.gang.size;
  if (ranks > ranks_allowed(needs)) return 0;
  if (needs.per_machine) jobs = std::min<std::uint64_t>(jobs, *needs.per_machine / ranks);
  std::uint64_t seated = 0;
  for (; seated < jobs; ++seated) {
    classad::count_steps(steps_per_seat);
    if (needs.is_gang() && Seating{bin.seating}.count(needs, ranks) < ranks) break;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      const auto slot = bin.seating.first_fit(needs);
      if (!slot) return seated;
      bin.seating.seat(needs, *slot);
    }
  }
  return seated;
}

std::optional<Scheduler> Packing::ahead_of(const Scheduler& scheduler, Time now) {
  std::set<std::pair<Time, JobId>> endings;
  const auto expect = [&](const Run& run) {
    const Time end = run.started + run.likely_time;
    if (run.has_overflowed || end <= now || end > now + horizon) return;
    if (!scheduler.estimate(*run.needs, run.account).is_guess) endings.emplace(end, run.job);
  };
  for (const auto& [id, run] : scheduler.ledger_.runs()) expect(run);
  classad::count_steps(scheduler.ledger_.runs().size());
  if (endings.empty()) return std::nullopt;

  std::optional<Scheduler> ahead = scheduler;
  classad::count_steps((ahead->line_.groups() + ahead->ledger_.runs().size()) * steps_per_copy);
  const classad::Tally tally;
  while (!endings.empty() && tally.steps() < most_steps) {
    const auto [time, job] = *endings.begin();
    endings.erase(endings.begin());
    classad::count_steps(steps_per_pass);
    ahead->end(job, time, false);
    for (const Placement& placement : ahead->plan(time, {.steps_per_user = most_steps}))
      expect(ahead->ledger_.runs().at(placement.job));
  }
  return ahead;
}

Demand demand_for(const Scheduler& scheduler, std::span<const Supply> supplies, Time now) {
  const classad::Tally tally;
  Demand demand{std::vector<Demand::Allocations>(supplies.size())};
  std::set<std::string> owners;
  for (const Supply& supply : supplies) {
    if (supply.most > 0) owners.insert(supply.owner);
  }
  std::optional<Scheduler> ahead;
  bool has_looked_ahead = false;
  for (const std::string& owner : owners) {
    const Packing all{scheduler, owner, supplies, Time::max(), now};
    demand.look_again = sooner(demand.look_again, all.look_again());
    if (all.is_empty()) continue;
    demand.look_again = sooner(demand.look_again, now + second_thoughts);
    if (!std::exchange(has_looked_ahead, true)) ahead = Packing::ahead_of(scheduler, now);
    const Packing pressing{ahead ? *ahead : scheduler, owner, supplies, now - grace, now};
    for (std::size_t at = 0; at < supplies.size(); ++at) {
      if (supplies[at].owner == owner)
        demand.allocations[at] = {pressing.filled(at), std::max(pressing.filled(at), all.filled(at))};
    }
  }
  demand.rests_until = now + std::max(shortest_rest, Duration{tally.steps() / steps_per_ms_of_rest});
  return demand;
}

}  // namespace roost::scheduler
