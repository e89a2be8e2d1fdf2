#include "dagman/census.h"

#include <algorithm>
#include <csignal>

#include "protocol/phases.h"

namespace roost::dagman {

int result_of(const protocol::JobRecord& record) {
  if (record.phase() == protocol::CANCELLED) return removed_from_queue;
  if (record.exit().has_code()) return record.exit().code();
  return record.exit().has_signal() ? -record.exit().signal() : -SIGKILL;  // It was ended at a limit.
}

void Census::add(SetId set, dag::NodeIndex node, std::uint32_t count, bool is_new) {
  Jobs& jobs = sets_[set] = {.node = node, .unfinished = count};
  jobs.phases.resize(count, is_new ? std::optional<std::uint8_t>{protocol::WAITING} : std::nullopt);
  totals_.idle += count;
  totals_.submitted += count;
}

void Census::count(Jobs& jobs, std::optional<protocol::Phase> phase, int change) {
  switch (phase.value_or(protocol::WAITING)) {
    case protocol::HELD:
      jobs.held += change;
      totals_.held += change;
      [[fallthrough]];
    case protocol::WAITING: totals_.idle += change; break;
    case protocol::RUNNING:
    case protocol::SUSPENDED:
    case protocol::CANCELLING: totals_.running += change; break;
    default: jobs.unfinished -= change; totals_.completed += change;
  }
}

std::vector<Census::Move> Census::take(const protocol::Stretch& news) {
  Jobs& jobs = sets_.at(news.set());
  const protocol::Phase phase = news.record().phase();
  const std::size_t end = std::min<std::size_t>(news.first() + news.count(), jobs.phases.size());
  std::vector<Move> moves;
  for (std::uint32_t proc = news.first(); proc < end; ++proc) {
    std::optional<protocol::Phase> from;
    if (jobs.phases[proc]) from = static_cast<protocol::Phase>(*jobs.phases[proc]);
    if (from == phase || (from && protocol::is_finished(*from))) continue;
    jobs.phases[proc] = phase;
    count(jobs, from, -1);
    count(jobs, phase, 1);
    if (moves.empty() || moves.back().from != from || moves.back().first + moves.back().count != proc)
      moves.push_back({proc, 0, from});
    ++moves.back().count;

    if (!protocol::is_finished(phase)) continue;
    const int result = result_of(news.record());
    if (result != 0 && !jobs.failure) jobs.failure = result;
    ++(result == removed_from_queue ? jobs.removed : jobs.exit_codes[result]);
  }
  return moves;
}

}  // namespace roost::dagman
