#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "scheduler/accounts.h"
#include "scheduler/line.h"
#include "scheduler/rations.h"

namespace roost::scheduler {

/// How long a job may be overtaken by ones of other sizes before it goes first.
inline constexpr Duration patience = std::chrono::days{1};

/// Whose turn it is, during one pass. A group comes up again only if its job started.
class Turns {
 public:
  /// `may_reserve` says that nobody has the reservation.
  Turns(const Line& line, const Accounts& accounts, const Ledger& ledger, Rations& rations, bool is_fair,
        bool may_reserve, Time now);

  std::optional<GroupId> next(bool may_reserve);

 private:
  enum class Tier { newcomer, light, heavy, nice };
  struct Cursor {
    /// The tier; in the light one, the next job's likely time; the standing; and last that job.
    std::tuple<Tier, Duration, double, JobId> order;
    AccountId lane;
    GroupId group;
    Turn turn;
    bool operator>(const Cursor& other) const { return order > other.order; }
  };

  Cursor cursor_at(AccountId lane, const Line::Lane::Groups::value_type& next, double standing) const;
  double standing_of(AccountId lane) const { return is_fair_ ? accounts_.standing(lane, now_) : 0; }
  bool is_too_wide(AccountId lane) const;
  void resume(const Cursor& cursor);
  bool may_be_starved(const Group& group);
  std::optional<GroupId> next_overdue(Duration after);

  const Line& line_;
  const Accounts& accounts_;
  const Ledger& ledger_;
  Rations& rations_;
  bool is_fair_, is_narrowed_;
  Time now_;
  double mean_standing_ = 0;
  /// A heap, with a cursor for each lane that has groups left.
  std::vector<Cursor> cursors_;
  std::optional<Cursor> current_;
  std::pair<Time, GroupId> last_overdue_{Time::min(), 0};
  /// Worked out when it is first needed.
  std::optional<double> largest_overdue_;
};

/// From the group's findings, if they are still good.
const Estimate& estimate_for(const Group& group, const Accounts& accounts);

}  // namespace roost::scheduler
