#include "simulator/report.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include <fmt/core.h>

#include "cli/json.h"
#include "term/table.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::simulator {
namespace {

using cli::Json;
using User = Summary::User;

constexpr std::size_t users_in_table = 10;

std::string brief(double seconds) {
  return text::format_duration(std::chrono::seconds{std::llround(seconds)});
}

std::size_t total(const Dropped& dropped) {
  std::size_t sum = 0;
  for (const auto& [reason, count] : dropped) sum += count;
  return sum;
}

void print_users(term::Output& out, const Summary& summary) {
  constexpr auto right = term::Align::right;
  term::Table table{out,
                    {{"USER"},
                     {"JOBS", right},
                     {"CPU HOURS", right},
                     {"SLOWDOWN", right},
                     {"MEAN WAIT", right},
                     {"WORST WAIT", right}}};
  const std::vector<const User*> users = summary.heaviest_first();
  for (const User* user : std::span{users}.first(std::min(users.size(), users_in_table))) {
    const auto& [name, figures] = *user;
    table.add({{name},
               {std::to_string(figures.jobs)},
               {fmt::format("{:.1f}", figures.cpu_seconds / 3600)},
               {fmt::format("{:.1f}", figures.bounded_slowdown)},
               {brief(figures.mean_wait)},
               {brief(figures.worst_wait)}});
  }
  table.finish();
  if (users.size() <= users_in_table) return;
  out.line(
      fmt::format("and {}, whom --json lists", text::counted(users.size() - users_in_table, "lighter user")));
}

Json object_with(Json::Members members, const Figures& figures) {
  members.insert(members.end(), {{"jobs", figures.jobs},
                                 {"mean_bounded_slowdown", figures.bounded_slowdown},
                                 {"mean_wait_seconds", figures.mean_wait},
                                 {"median_wait_seconds", figures.median_wait},
                                 {"p95_wait_seconds", figures.p95_wait},
                                 {"worst_wait_seconds", figures.worst_wait},
                                 {"cpu_seconds", figures.cpu_seconds},
                                 {"gpu_seconds", figures.gpu_seconds}});
  return Json::object(members);
}

}  // namespace

std::string Report::setting() const {
  const auto counted = [](std::int64_t count, std::string_view noun) {
    return text::counted(static_cast<std::size_t>(count), noun);
  };
  return fmt::format("{} policy{}, {}, {}{}", policy, pool.policy.first_fit() ? " with first fit" : "",
                     text::counted(pool.nodes.size(), "node"), counted(summary.cpus, "CPU"),
                     summary.gpus > 0 ? ", " + counted(summary.gpus, "GPU") : "");
}

void Report::print(term::Output& out) const {
  const auto row = [&](std::string_view name, const std::string& value) {
    out.line(fmt::format("{:<23}{}", name, value));
  };
  const auto wait = [&](std::string_view name, double seconds) {
    row(name, fmt::format("{:.0f} s{}", seconds, seconds < 60 ? "" : fmt::format(" ({})", brief(seconds))));
  };
  row("Replayed with", setting());
  row("Jobs", fmt::format("{} kept, {} dropped", summary.all.jobs, total(outcome.dropped)));
  for (const auto& [reason, count] : outcome.dropped) row("", fmt::format("  {}: {}", reason, count));
  row("Mean bounded slowdown", fmt::format("{:.2f}", summary.all.bounded_slowdown));
  wait("Mean wait", summary.all.mean_wait);
  wait("Median wait", summary.all.median_wait);
  wait("95th percentile wait", summary.all.p95_wait);
  wait("Worst wait", summary.all.worst_wait);
  row("Use",
      fmt::format("{:.1f}% of the CPUs{} over {}", 100 * summary.cpu_use(),
                  summary.gpu_use() ? fmt::format(" and {:.1f}% of the GPUs", 100 * *summary.gpu_use()) : "",
                  brief(in_seconds(summary.last - summary.first))));
  out.line();
  print_users(out, summary);
}

std::string Report::json() const {
  Json::Members reasons;
  for (const auto& [reason, count] : outcome.dropped) reasons.emplace_back(reason, count);
  std::vector<Json> users;
  for (const User* user : summary.heaviest_first())
    users.push_back(object_with({{"user", user->first}}, user->second));
  return Json::object({{"policy", policy},
                       {"first_fit", Json::boolean(pool.policy.first_fit())},
                       {"nodes", pool.nodes.size()},
                       {"cpus", summary.cpus},
                       {"gpus", summary.gpus},
                       {"dropped", Json::object(reasons)},
                       {"span_seconds", in_seconds(summary.last - summary.first)},
                       {"cpu_use", summary.cpu_use()},
                       {"gpu_use", summary.gpu_use()},
                       {"all", object_with({}, summary.all)},
                       {"users", Json::array(users)}})
      .text();
}

std::string Report::jobs_csv() const {
  const auto seconds = [](Time time) { return in_seconds(time.time_since_epoch()); };
  std::string csv = "job,submit,start,end,cpus\n";
  for (const Run& run : outcome.runs) {
    fmt::format_to(std::back_inserter(csv), "{},{},{},{},{}\n", run.job->name, seconds(run.job->submitted),
                   seconds(run.start), seconds(run.end), run.cpus);
  }
  return csv;
}

}  // namespace roost::simulator
