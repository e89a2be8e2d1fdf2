#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "model/time.h"
#include "protocol/policy.pb.h"

namespace roost::controller {

/// How long each member has been silent, and when that will next matter. A silence begins no earlier than
/// this controller did, since an earlier one may have renewed any lease.
///
/// The calendar can be set forward, and a run would then be given up while its node still runs it. So we ask
/// to be woken often, and count no step of the clock for more than the margin would cover.
class Leases {
 public:
  Leases(const protocol::Policy& policy, Time now) : last_reading_{now} { configure(policy); }
  void configure(const protocol::Policy& policy);

  /// For a job that asks for no longer one.
  Duration usual() const { return usual_; }
  void renew(const std::string& node, Time now);
  /// Until a run with that lease is sure to have been ended by its node. Negative once it is.
  Duration time_left(const std::string& node, Duration lease, Time now) const;

  /// Has `take_due` name the node after that time, in place of any earlier wish.
  void review_after(const std::string& node, Duration delay, Time now);
  void cancel_review(const std::string& node);
  std::optional<std::string> take_due(Time now);
  std::optional<Time> next_look(Time now) const;
  void forget(const std::string& node);

  /// Since this controller began, and never more than has truly passed but for one step.
  Duration elapsed(Time now) const;
  /// When to call `take_due` next, for `elapsed` to reach that.
  Time look_towards(Duration elapsed_then, Time now) const;

 private:
  void read_clock(Time now);

  Duration usual_{}, elapsed_{};
  Time last_reading_;
  /// These are all values of elapsed().
  std::map<std::string, Duration> heard_at_, review_at_;
  std::set<std::pair<Duration, std::string>> reviews_;
};

}  // namespace roost::controller
