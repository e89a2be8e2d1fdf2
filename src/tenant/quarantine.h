#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "model/time.h"
#include "protocol/agent.pb.h"

namespace roost::tenant {

/// Holds back the ends of runs that the cluster may have caused. It signals all of an allocation's processes
/// in no order, so a job can die, or catch the signal and exit 0, before we have had ours. Such an end is
/// never reported: the controller gives the run up, at no cost to the job, once the cluster says that we are
/// gone.
class Quarantine {
 public:
  /// Takes the doubtful ends out. A list of all runs must stay whole, so there they are shown as unfinished.
  void sift(protocol::AgentReport& report, Time now);

  /// Doubts all ends for a while.
  void beware(Time now);
  /// The allocation is ending, and we are stopping its runs: nothing is released from now on.
  void seal();
  /// The same, and the cluster may have signalled them, so that no further end is believed.
  void seal_off_all();

  std::optional<Time> next_release() const;
  /// The ends that no signal to us has followed.
  protocol::AgentReport release(Time now);

 private:
  struct Held {
    launch::RunState end;
    Time until;
  };
  bool doubts(const launch::RunState& state, Time now) const;

  std::map<std::uint64_t, Held> held_;
  Time wary_until_;
  bool is_sealed_ = false;
};

}  // namespace roost::tenant
