#include "daemon/node_clock.h"

#include <algorithm>

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t readings_kept = 3;
/// A smaller change may be the network's, and would make two reports of one moment differ.
constexpr Duration least_change = 100ms;

/// Far enough from the ends of the type that no sum overflows, whatever a node sends.
Time as_time(std::int64_t millis) {
  return from_millis(std::clamp(millis, std::int64_t{0}, std::int64_t{1} << 56));
}

}  // namespace

void NodeClock::take(const protocol::Beat& beat, Time now) {
  if (readings_.size() == readings_kept) readings_.pop_front();
  readings_.push_back(as_time(beat.at()) - now);
  // The quickest beat is nearest the truth. Half the round trip is no help, as delays are rarely even.
  const Duration best = std::ranges::max(readings_);
  if (std::chrono::abs(best) < least_change) {
    skew_ = {};
  } else if (std::chrono::abs(best - skew_) >= least_change) {
    skew_ = best;
  }
}

void NodeClock::translate(protocol::AgentReport& report, Time now) const {
  const auto ours = [&](std::int64_t theirs) {
    return theirs == 0 ? 0 : to_millis(std::clamp(as_time(theirs) - skew_, from_millis(1), now));
  };
  if (report.has_node()) report.mutable_node()->set_up_since(ours(report.node().up_since()));
  if (const std::int64_t ends_at = report.node().tenancy().ends_at(); ends_at != 0)
    report.mutable_node()->mutable_tenancy()->set_ends_at(to_millis(as_time(ends_at) - skew_));
  for (launch::RunState& state : *report.mutable_runs()) {
    state.set_executing_at(ours(state.executing_at()));
    state.set_exited_at(ours(state.exited_at()));
    state.set_ended_at(ours(state.ended_at()));
  }
  if (!report.has_sighting()) return;
  protocol::Sighting& sighting = *report.mutable_sighting();
  sighting.set_at(ours(sighting.at()));
  for (protocol::Outsider& outsider : *sighting.mutable_outsiders())
    outsider.set_since(ours(outsider.since()));
}

}  // namespace roost::daemon
