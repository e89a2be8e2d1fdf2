#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "controller/portion.h"
#include "controller/queue.h"
#include "controller/rota.h"

namespace roost::controller {

/// Goes round the jobs that have periodic policies, a slice at a time. Each user has rounds of their own. A
/// pool without any policy never wakes for it.
class Patrol {
 public:
  /// With zero, rounds come each second while the jobs change, and slow down as they rest.
  void set_interval(Duration interval) { interval_ = interval; }

  /// For the sets before `end`, which were found in the store. It takes a set's ads to tell whether it has a
  /// policy, so they are looked at a slice at a time.
  void inherit(SetId end) { end_of_inherited_ = end; }
  /// The jobs are new or have been edited, and so may have policies.
  void consider(const ads::JobAds& ads, const protocol::Stretch& jobs, Time now);
  void add(const std::string& owner, SetId set, Time now);
  void note_change(const std::string& owner, SetId set, Time now);
  /// Whether any job of the set may have a policy.
  bool covers(const std::string& owner, SetId set) const {
    return (next_inherited_.set <= set && set < end_of_inherited_) || is_on_beat(owner, set);
  }

  std::optional<Time> due() const;
  void set_back(Duration step);
  /// Does what the next jobs' policies call for.
  void walk(Queue& queue, const ApplyToPortion& apply, Time now);

 private:
  struct Beat {
    std::set<SetId> sets;
    std::uint64_t steps_in_round = 0;
    Time next_round = Time::max(), last_change;
  };

  bool is_on_beat(const std::string& owner, SetId set) const;
  void consider_inherited(Queue& queue, Time now);
  void begin_rounds(const Queue& queue, Time now);
  Duration pause(const Beat& beat, Time now) const;

  Duration interval_{};
  JobId next_inherited_;
  SetId end_of_inherited_ = 0;
  std::map<std::string, Beat> beats_;
  Rota<protocol::Range> rounds_;
};

}  // namespace roost::controller
