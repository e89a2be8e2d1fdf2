#include "scheduler/turns.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace roost::scheduler {
namespace {

/// About a tenth of a second of the whole pool, or what is left of a day's use after three weeks.
constexpr double next_to_nothing = 1e-6;
/// An owner who has had more than this of the pool lately is not being starved.
constexpr double ample_usage = 0.5;
/// Gaps do most good to short jobs, so an overdue job has first claim on those only when it is long overdue.
constexpr Duration patience_in_gaps = 3 * patience;

}  // namespace

const Estimate& estimate_for(const Group& group, const Accounts& accounts) {
  const RunTimes& run_times = accounts[group.account].run_times;
  auto& known = group.findings.estimate;
  if (!known || known->first != run_times.version())
    known = {run_times.version(), run_times.estimate(group.needs->likeness)};
  return known->second;
}

Turns::Turns(const Line& line, const Accounts& accounts, const Ledger& ledger, bool is_fair, Time now)
    : line_{line}, accounts_{accounts}, ledger_{ledger}, is_fair_{is_fair}, now_{now} {
  double used = 0, weights = 0;
  const auto count = [&](AccountId id) {
    if (accounts[id].is_nice) return;
    used += accounts.standing(id, now) * accounts[id].weight;
    weights += accounts[id].weight;
  };
  for (const auto& [lane, groups] : line.lanes()) {
    if (accounts[lane].running == 0) count(lane);
  }
  for (AccountId id = 0; id < accounts.size(); ++id) {
    if (accounts[id].running > 0) count(id);
  }
  mean_standing_ = weights > 0 ? used / weights : 0;

  cursors_.reserve(line.lanes().size());
  for (const auto& [lane, groups] : line.lanes()) cursors_.push_back(cursor_at(lane, groups, groups.begin()));
  std::ranges::make_heap(cursors_, std::greater{});
}

Turns::Cursor Turns::cursor_at(AccountId lane, const Line::Lane& groups,
                               Line::Lane::const_iterator next) const {
  const auto& [turn, id] = *next;
  const Group& group = line_[id];
  const double standing = is_fair_ ? accounts_.standing(lane, now_) : 0;
  Tier tier = Tier::heavy;
  Duration likely{};
  if (accounts_[lane].is_nice) {
    tier = Tier::nice;
  } else if (is_fair_ && standing < next_to_nothing) {
    tier = Tier::newcomer;
  } else if (is_fair_ && standing < mean_standing_) {
    // All of these are owed a turn, and taking the shortest job first shortens the sum of their waits.
    tier = Tier::light;
    likely = estimate_for(group, accounts_).likely;
  }
  return {{tier, likely, standing, turn.job}, lane, id, turn, groups.size() == 1 ? group.size : 0};
}

void Turns::resume(const Cursor& cursor) {
  if (cursor.only_group_size != 0 && cursor.only_group_size == line_[cursor.group].size) return;
  const auto groups = line_.lanes().find(cursor.lane);
  if (groups == line_.lanes().end()) return;
  const auto later = groups->second.upper_bound(cursor.turn);
  if (later == groups->second.end()) return;
  cursors_.push_back(cursor_at(cursor.lane, groups->second, later));
  std::ranges::push_heap(cursors_, std::greater{});
}

std::optional<GroupId> Turns::next(bool may_reserve) {
  if (current_) resume(*std::exchange(current_, std::nullopt));
  if (!may_reserve && !std::exchange(is_narrowed_, true)) drop_those_too_wide();
  const bool newcomer_waits = !cursors_.empty() && std::get<Tier>(cursors_.front().order) == Tier::newcomer;
  if (is_fair_ && !newcomer_waits) {
    if (const auto overdue = next_overdue(may_reserve ? patience : patience_in_gaps)) return overdue;
  }
  while (!cursors_.empty()) {
    std::ranges::pop_heap(cursors_, std::greater{});
    const Cursor cursor = cursors_.back();
    cursors_.pop_back();
    if (!line_[cursor.group].waiting.empty() && line_[cursor.group].first() == cursor.turn)
      return (current_ = cursor)->group;
    resume(cursor);  // Its job was overdue, and has started.
  }
  return std::nullopt;
}

/// Once the reservation is given, the turn of a job that is wider than any gap does nothing, unless it has a
/// cap or a time to wait for. In a full pool that is most of them.
void Turns::drop_those_too_wide() {
  const std::int64_t widest_gap = ledger_.open_slots().empty() ? 0 : ledger_.open_slots().rbegin()->first;
  std::erase_if(cursors_, [&](const Cursor& cursor) {
    const Group& group = line_[cursor.group];
    if (cursor.only_group_size == 0 || cursor.only_group_size != group.size) return false;
    const Needs& needs = *group.needs;
    return needs.request[cpus] > widest_gap && !needs.request_varies && needs.claims.empty() &&
           !needs.not_before && !needs.reads_clock;
  });
  std::ranges::make_heap(cursors_, std::greater{});
}

std::optional<GroupId> Turns::next_overdue(Duration after) {
  const auto& waiting = line_.longest_waiting();
  if (waiting.empty() || waiting.begin()->first + after >= now_) return std::nullopt;
  for (auto next = waiting.upper_bound(last_overdue_); next != waiting.end() && next->first + after < now_;
       ++next) {
    last_overdue_ = *next;
    const Group& group = line_[next->second];
    const bool owner_prefers_another =
        group.first().priority < line_.lanes().at(group.account).begin()->first.priority;
    // Only smaller jobs can keep one from ever finding room. Among jobs of one size, fair share is enough.
    const bool has_smaller_rivals =
        group.needs->size > std::min(ledger_.smallest_run().value_or(1), line_.smallest());
    if (group.needs->is_nice || owner_prefers_another || !has_smaller_rivals) continue;
    if (accounts_.usage(group.account, now_) < ample_usage) return next->second;
  }
  return std::nullopt;
}

}  // namespace roost::scheduler
