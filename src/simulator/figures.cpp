#include "simulator/figures.h"

#include <algorithm>
#include <vector>

#include "ads/slot_ads.h"

namespace roost::simulator {
namespace {

/// Without it, jobs of a second or two would make up the whole mean.
constexpr double shortest_counted_run = 10;

double share(double used, std::int64_t total, Duration span) {
  return used > 0 ? used / (static_cast<double>(total) * in_seconds(span)) : 0;
}

}  // namespace

Figures figures_of(std::span<const Run* const> runs) {
  Figures figures{.jobs = runs.size()};
  if (runs.empty()) return figures;
  std::vector<double> waits;
  for (const Run* run : runs) {
    const double wait = waits.emplace_back(in_seconds(run->wait())), time = in_seconds(run->end - run->start);
    figures.bounded_slowdown += std::max(1.0, (wait + time) / std::max(time, shortest_counted_run));
    figures.mean_wait += wait;
    figures.cpu_seconds += time * static_cast<double>(run->cpus);
    figures.gpu_seconds += time * static_cast<double>(run->gpus);
  }
  figures.bounded_slowdown /= static_cast<double>(runs.size());
  figures.mean_wait /= static_cast<double>(runs.size());
  std::ranges::sort(waits);
  const auto by_nearest_rank = [&](std::size_t percent) { return waits[(waits.size() * percent - 1) / 100]; };
  figures.median_wait = by_nearest_rank(50);
  figures.p95_wait = by_nearest_rank(95);
  figures.worst_wait = waits.back();
  return figures;
}

std::vector<const Summary::User*> Summary::heaviest_first() const {
  std::vector<const User*> sorted;
  sorted.reserve(users.size());
  for (const User& user : users) sorted.push_back(&user);
  std::ranges::stable_sort(sorted, std::greater{}, [](const User* user) { return user->second.cpu_seconds; });
  return sorted;
}

double Summary::cpu_use() const { return share(all.cpu_seconds, cpus, last - first); }

std::optional<double> Summary::gpu_use() const {
  if (gpus == 0) return std::nullopt;
  return share(all.gpu_seconds, gpus, last - first);
}

Summary summarize(const Outcome& outcome, const Pool& pool) {
  Summary summary;
  for (const protocol::Node& node : pool.nodes) {
    summary.cpus += ads::amount_of(node.resources(), "Cpus");
    summary.gpus += ads::amount_of(node.resources(), "GPUs");
  }
  std::vector<const Run*> all;
  std::map<std::string_view, std::vector<const Run*>> by_user;
  for (const Run& run : outcome.runs) {
    summary.first = all.empty() ? run.job->submitted : std::min(summary.first, run.job->submitted);
    summary.last = std::max(summary.last, run.end);
    all.push_back(&run);
    by_user[run.job->origin.owner].push_back(&run);
  }
  summary.all = figures_of(all);
  for (const auto& [user, runs] : by_user) summary.users.emplace(user, figures_of(runs));
  return summary;
}

}  // namespace roost::simulator
