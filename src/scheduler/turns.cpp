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

Turns::Turns(const Line& line, const Accounts& accounts, const Ledger& ledger, Rations& rations, bool is_fair,
             bool may_reserve, Time now)
    : line_{line},
      accounts_{accounts},
      ledger_{ledger},
      rations_{rations},
      is_fair_{is_fair},
      is_narrowed_{!may_reserve},
      now_{now} {
  std::vector<std::pair<AccountId, double>> standings;
  standings.reserve(line.lanes().size());
  double used = 0, weights = 0;
  for (AccountId id = 0; id < accounts.size(); ++id) {
    const bool waits = id < line.lanes().size() && !line.lanes()[id].groups.empty();
    if (!waits && accounts[id].running == 0) continue;
    const double standing = standing_of(id);
    if (waits && (may_reserve || !is_too_wide(id))) standings.emplace_back(id, standing);
    if (accounts[id].is_nice) continue;
    used += standing * accounts[id].weight;
    weights += accounts[id].weight;
  }
  mean_standing_ = weights > 0 ? used / weights : 0;

  cursors_.reserve(standings.size());
  for (const auto& [lane, standing] : standings) {
    if (const auto* first = rations.next(line, line.lanes()[lane], lane, std::nullopt))
      cursors_.push_back(cursor_at(lane, *first, standing));
  }
  std::ranges::make_heap(cursors_, std::greater{});
}

Turns::Cursor Turns::cursor_at(AccountId lane, const Line::Lane::Groups::value_type& next,
                               double standing) const {
  const auto& [turn, id] = next;
  const Group& group = line_[id];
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
  return {{tier, likely, standing, turn.job}, lane, id, turn};
}

void Turns::resume(const Cursor& cursor) {
  const auto* later = rations_.next(line_, line_.lanes()[cursor.lane], cursor.lane, cursor.turn);
  if (later == nullptr) return;
  cursors_.push_back(cursor_at(cursor.lane, *later, standing_of(cursor.lane)));
  std::ranges::push_heap(cursors_, std::greater{});
}

std::optional<GroupId> Turns::next(bool may_reserve) {
  if (current_) resume(*std::exchange(current_, std::nullopt));
  if (!may_reserve && !std::exchange(is_narrowed_, true)) {
    std::erase_if(cursors_, [&](const Cursor& cursor) { return is_too_wide(cursor.lane); });
    std::ranges::make_heap(cursors_, std::greater{});
  }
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

/// Once the reservation is given, the turns of a lane that fits no gap do nothing. In a full pool that is
/// most.
bool Turns::is_too_wide(AccountId lane) const {
  const std::int64_t widest_gap = ledger_.open_slots().empty() ? 0 : ledger_.open_slots().rbegin()->first;
  const std::multiset<std::int64_t>& widths = line_.lanes()[lane].widths;
  return widths.empty() || *widths.begin() > widest_gap;
}

/// Smaller jobs can keep one from ever finding room, and so can larger ones that are overdue and go first.
/// Among jobs of one size, fair share is enough.
bool Turns::may_be_starved(const Group& group) {
  const double size = group.needs->size;
  if (size > std::min(ledger_.smallest_run().value_or(1), line_.smallest())) return true;
  // A sweep that was submitted job by job is old however fast it is being worked through.
  if (!group.needs->origin.has_siblings && size * static_cast<double>(group.size) > 1) return false;
  if (!largest_overdue_) {
    largest_overdue_ = 0;
    for (const auto& [since, id] : line_.longest_waiting()) {
      if (since + patience >= now_) break;
      const Group& other = line_[id];
      if (!other.needs->is_nice && other.findings.could_ever_run != false)
        largest_overdue_ = std::max(*largest_overdue_, other.needs->size);
    }
  }
  return largest_overdue_ > size;
}

std::optional<GroupId> Turns::next_overdue(Duration after) {
  const auto& waiting = line_.longest_waiting();
  if (waiting.empty() || waiting.begin()->first + after >= now_) return std::nullopt;
  for (auto next = waiting.upper_bound(last_overdue_); next != waiting.end() && next->first + after < now_;
       ++next) {
    last_overdue_ = *next;
    const Group& group = line_[next->second];
    if (!rations_.allows_going_out_of_turn(group)) continue;
    const bool owner_prefers_another =
        group.first().priority < line_.lanes()[group.account].groups.begin()->first.priority;
    if (group.needs->is_nice || owner_prefers_another || !may_be_starved(group)) continue;
    if (accounts_.usage(group.account, now_) < ample_usage) return next->second;
  }
  return std::nullopt;
}

}  // namespace roost::scheduler
