#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/line.h"

namespace roost::scheduler {

/// What a search through other jobs may take on behalf of one. See classad/effort.h.
inline constexpr std::uint64_t steps_per_search = 500'000;

/// What keeps one user from holding up a pass for the others.
struct Restraints {
  /// Users whose part of the line is being changed. None of their jobs gets a turn, but for a reserved one.
  std::set<std::string> held_back;
  std::uint64_t steps_per_user = std::numeric_limits<std::uint64_t>::max();
};

/// Shares out the work of a plan. A lane that one plan cannot get through is gone through over several: each
/// spends half of the lane's steps at its head, where the next job to start is, and half where the last left
/// off.
class Rations {
 public:
  /// `restraints` must last for the plan. `has_changed` says that a job may start that earlier plans refused.
  void begin_plan(const Restraints& restraints, std::size_t lanes, bool has_changed);

  /// The lane's group that has the next turn after `last`, or the first turn of all. Null if none does in
  /// this plan.
  const Line::Lane::Groups::value_type* next(const Line& line, const Line::Lane& lane, AccountId account,
                                             std::optional<Turn> last);
  bool allows_going_out_of_turn(const Group& group) const;
  void charge(AccountId account, std::uint64_t steps) { rations_[account].spent += steps; }
  /// A job may start that has been refused.
  void note_room();

  /// Whether some job that has had no turn wants another plan.
  bool has_put_off() const { return has_put_off_; }

 private:
  struct Ration {
    std::uint64_t spent = 0;
    std::optional<Turn> bookmark;
    /// In this plan.
    bool has_reached_bookmark = false, has_skipped = false;
    /// Whether the groups before the bookmark need another turn.
    bool is_stale = false;
    /// Every group has had a turn since the last change. The lane then wants no further plan, or two lanes
    /// that end in different plans would keep each other going for ever.
    bool is_through = false;
  };

  bool is_held_back(const Group& group) const {
    return restraints_->held_back.contains(group.needs->origin.owner);
  }

  const Restraints* restraints_ = nullptr;
  /// By account.
  std::vector<Ration> rations_;
  bool has_put_off_ = false;
};

}  // namespace roost::scheduler
