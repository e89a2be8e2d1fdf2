#include "client/usage.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "protocol/ledger.h"
#include "text/calendar.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using protocol::ledger_grain;
using protocol::Sums;

constexpr std::size_t most_periods = 10'000;

int usual_count_of(Every every) {
  switch (every) {
    case Every::hour: return 24;
    case Every::day: return 30;
    case Every::year: return 10;
    default: return 12;
  }
}

std::vector<Period> periods_of(const UsageQuery& query, Time now) {
  const Every every = query.by.value_or(Every::day);
  const Time until = query.until.value_or(now + Duration{1});
  const Time since = query.since.value_or(start_of(every, until - Duration{1}, usual_count_of(every) - 1));
  if (since >= until) {
    const auto shown = [](Time time) { return text::calendar_time("%F %R", to_millis(time)); };
    throw std::invalid_argument{
        fmt::format("the start, {}, is not before the end, {}", shown(since), shown(until))};
  }
  const auto grains = [](Time time) { return std::max(time.time_since_epoch(), Duration{}) / ledger_grain; };
  const Time from{grains(since) * ledger_grain}, to{(grains(until - Duration{1}) + 1) * ledger_grain};
  if (!query.by) return {{from, to, ""}};
  if (auto periods = periods_between(from, to, every, most_periods)) return std::move(*periods);
  throw std::invalid_argument{
      fmt::format("that is over {} periods, so ask for longer ones or for less time", most_periods)};
}

/// Sums of many small parts differ in their last digits, by the order in which they were added.
double rounded(double number) { return text::to_number<double>(fmt::format("{:.9g}", number)).value_or(0); }

}  // namespace

Usage usage_of(Pool& pool, const UsageQuery& query, Time now) {
  Usage usage{periods_of(query, now)};
  for (std::size_t done = 0; done < usage.periods.size();) {
    protocol::Request request;
    protocol::GetUsage& wanted = *request.mutable_get_usage();
    wanted.add_bounds(to_millis(usage.periods[done].from));
    const std::size_t end = std::min(usage.periods.size(), done + protocol::periods_per_request);
    for (std::size_t period = done; period < end; ++period)
      wanted.add_bounds(to_millis(usage.periods[period].until));

    protocol::Reply reply = pool.call(request);
    for (protocol::UsagePage::Row& row : *reply.mutable_usage()->mutable_rows()) {
      if (query.users.empty() || std::ranges::count(query.users, row.user()) > 0)
        usage.rows.push_back({done + row.period(), row.user(), std::move(*row.mutable_sums())});
    }
    done += std::max(reply.usage().periods(), 1U);
  }
  return usage;
}

std::vector<Figure> figures_of(const Sums& sums) {
  const auto of = [&](Sums::Column column) { return protocol::amount_in(sums, column); };
  const auto hours = [&](Sums::Column column, double unit = 1) { return rounded(of(column) / 3600 / unit); };
  return {
      {"jobs", of(Sums::JOBS), true},
      {"runs", of(Sums::RUNS), true},
      {"core_hours", hours(Sums::CORE_SECONDS)},
      {"used_core_hours", hours(Sums::USED_CORE_SECONDS)},
      {"wasted_core_hours", hours(Sums::WASTED_CORE_SECONDS)},
      {"failed_core_hours", hours(Sums::FAILED_CORE_SECONDS)},
      {"gpu_hours", hours(Sums::GPU_SECONDS)},
      {"used_gpu_hours", hours(Sums::USED_GPU_SECONDS)},
      {"wasted_gpu_hours", hours(Sums::WASTED_GPU_SECONDS)},
      {"failed_gpu_hours", hours(Sums::FAILED_GPU_SECONDS)},
      {"memory_gib_hours", hours(Sums::MEMORY_MIB_SECONDS, 1024)},
      {"wasted_memory_gib_hours", hours(Sums::WASTED_MEMORY_MIB_SECONDS, 1024)},
      {"wait_hours", hours(Sums::WAIT_SECONDS)},
      {"mean_wait_seconds", rounded(of(Sums::WAIT_SECONDS) / std::max(of(Sums::RUNS), 1.))},
      {"longest_wait_seconds", rounded(sums.longest_wait_seconds())},
      {"allocations", of(Sums::ALLOCATIONS), true},
      {"allocated_core_hours", hours(Sums::ALLOCATED_CORE_SECONDS)},
      {"overflow_core_hours", hours(Sums::OVERFLOW_CORE_SECONDS)},
      {"allocated_gpu_hours", hours(Sums::ALLOCATED_GPU_SECONDS)},
      {"overflow_gpu_hours", hours(Sums::OVERFLOW_GPU_SECONDS)},
  };
}

}  // namespace roost::client
