#pragma once

#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "controller/change.h"
#include "controller/queue.h"

namespace roost::controller {

/// Goes round the jobs that have periodic policies, a slice at a time. A pool without any never wakes for it.
class Patrol {
 public:
  /// With zero, rounds come each second while the jobs change, and slow down as they rest.
  void set_interval(Duration interval) { interval_ = interval; }

  /// The jobs are new or have been edited, and so may have policies.
  void consider(const ads::JobAds& ads, const protocol::Stretch& jobs, Time now);
  void note_change(SetId set, Time now);

  std::optional<Time> due() const;
  /// What the next jobs' policies call for.
  std::vector<Change> walk(Queue& queue, Time now);

 private:
  void begin_round(const Queue& queue);
  Duration pause(Time now) const;

  Duration interval_{};
  std::set<SetId> sets_;
  std::deque<protocol::Range> round_;
  std::size_t ads_in_round_ = 0;
  Time next_round_, last_change_;
};

}  // namespace roost::controller
