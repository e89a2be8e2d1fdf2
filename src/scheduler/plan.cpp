#include "scheduler/plan.h"

namespace roost::scheduler {
namespace {

/// How often requirements that read the clock are tried again.
constexpr Duration clock_interval = std::chrono::seconds{10};

/// Goes through the jobs of a line in turn, dropping a group at its first refusal. It touches only the groups
/// that it reaches.
class Walk {
 public:
  explicit Walk(const Line::Heads& heads) : next_head_{heads.begin()}, end_{heads.end()} {}

  struct Step {
    Turn turn;
    const Group* group;
  };

  std::optional<Step> next() {
    if (!resumed_.empty() && (next_head_ == end_ || resumed_.begin()->first < next_head_->first)) {
      const auto node = resumed_.extract(resumed_.begin());
      return Step{node.key(), node.mapped()};
    }
    if (next_head_ == end_) return std::nullopt;
    const auto& [turn, group] = *next_head_++;
    return Step{turn, group};
  }

  /// The step's job was placed, so the next of its group gets a turn.
  void go_on_after(const Step& step) {
    const auto later = step.group->waiting.upper_bound(step.turn);
    const auto& [start, count] = *std::prev(later);
    const JobId job = step.turn.job;
    if (job.proc + 1 < start.job.proc + count) {
      resumed_.emplace(Turn{start.priority, {job.set, job.proc + 1}}, step.group);
    } else if (later != step.group->waiting.end()) {
      resumed_.emplace(later->first, step.group);
    }
  }

 private:
  Line::Heads::const_iterator next_head_, end_;
  Line::Heads resumed_;
};

template <typename HasRoom>
void place(const Line::Heads& heads, Snapshot& snapshot, Plan& plan, const HasRoom& has_room) {
  const auto look_again_by = [&](Time time) { plan.look_again = sooner(plan.look_again, time); };
  Walk walk{heads};
  while (has_room()) {
    const auto step = walk.next();
    if (!step) return;
    auto verdict = match(step->group->ad, snapshot.machine, snapshot.now);
    if (auto* booking = std::get_if<ads::Resources>(&verdict)) {
      snapshot.machine.book(*booking);
      plan.placements.push_back({step->turn.job, std::move(*booking)});
      walk.go_on_after(*step);
    } else if (const auto* deferred = std::get_if<Deferred>(&std::get<Refusal>(verdict))) {
      look_again_by(deferred->until);
    } else if (step->group->reads_clock || snapshot.machine.reads_clock()) {
      look_again_by(snapshot.now + clock_interval);
    }
  }
}

}  // namespace

Plan plan(Snapshot snapshot) {
  Plan plan;
  place(snapshot.line.slotless_heads(), snapshot, plan,
        [&] { return plan.placements.size() < snapshot.slotless_room; });
  place(snapshot.line.heads(), snapshot, plan,
        [&] { return ads::amount_of(snapshot.machine.free(), "Cpus") > 0; });
  return plan;
}

}  // namespace roost::scheduler
