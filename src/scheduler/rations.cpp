#include "scheduler/rations.h"

#include <algorithm>

namespace roost::scheduler {

void Rations::begin_plan(const Restraints& restraints, std::size_t lanes, bool has_changed) {
  restraints_ = &restraints;
  has_put_off_ = false;
  rations_.resize(lanes);
  for (Ration& ration : rations_) {
    ration.spent = 0;
    ration.has_reached_bookmark = ration.has_skipped = false;
  }
  if (has_changed) note_room();
}

void Rations::note_room() {
  for (Ration& ration : rations_) {
    ration.is_stale = ration.bookmark.has_value();
    ration.is_through = false;
  }
}

const Line::Lane::Groups::value_type* Rations::next(const Line& line, const Line::Lane& lane,
                                                    AccountId account, std::optional<Turn> last) {
  Ration& ration = rations_[account];
  const std::uint64_t half = restraints_->steps_per_user / 2;
  auto next = last ? lane.groups.upper_bound(*last) : lane.groups.begin();
  if (ration.bookmark && next != lane.groups.end()) {
    if (ration.spent >= half && next->first < *ration.bookmark) {
      next = lane.groups.lower_bound(*ration.bookmark);
      ration.has_skipped = true;
    }
    // However dear the head was, the rest must get on.
    const bool has_reached = next != lane.groups.end() && next->first >= *ration.bookmark;
    if (has_reached && !std::exchange(ration.has_reached_bookmark, true))
      ration.spent = std::min(ration.spent, half);
  }

  if (next == lane.groups.end()) {
    const bool owes_turns = ration.has_skipped && ration.is_stale;
    has_put_off_ |= owes_turns;
    ration = {.spent = ration.spent, .is_through = !owes_turns};
    return nullptr;
  }
  const bool is_spent = ration.spent >= restraints_->steps_per_user;
  if (!is_spent && (restraints_->held_back.empty() || !is_held_back(line[next->second]))) return &*next;
  if (is_spent && ration.is_through) return nullptr;
  if (is_spent) ration.bookmark = next->first;
  has_put_off_ = true;
  return nullptr;
}

bool Rations::allows_going_out_of_turn(const Group& group) const {
  return rations_[group.account].spent < restraints_->steps_per_user / 4 && !is_held_back(group);
}

}  // namespace roost::scheduler
