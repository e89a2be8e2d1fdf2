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

  /// The jobs are new or have been edited, and so may have policies.
  void consider(const ads::JobAds& ads, const protocol::Stretch& jobs, Time now);
  void add(const std::string& owner, SetId set, Time now);
  void note_change(const std::string& owner, SetId set, Time now);
  /// Whether any job of the set may have a policy.
  bool covers(const std::string& owner, SetId set) const {
    const auto beat = beats_.find(owner);
    return beat != beats_.end() && beat->second.sets.contains(set);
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

  void begin_rounds(const Queue& queue, Time now);
  Duration pause(const Beat& beat, Time now) const;

  Duration interval_{};
  std::map<std::string, Beat> beats_;
  Rota<protocol::Range> rounds_;
};

}  // namespace roost::controller
