#pragma once

#include <utility>
#include <vector>

#include "model/time.h"
#include "protocol/job.pb.h"

namespace roost::controller {

/// One step in the life of some alike jobs: their new record, and what follows from it. The functions of
/// commands.h and run_life.h work on this alone.
struct Change {
  Change(protocol::Stretch stretch, Time time) : jobs{std::move(stretch)}, now{time} {}

  protocol::JobRecord& record() { return *jobs.mutable_record(); }
  protocol::Run& run(int rank = 0);
  int ranks() const { return 1 + jobs.record().mates_size(); }
  protocol::Phase phase() const { return jobs.record().phase(); }

  void enter(protocol::Phase next);
  /// Adds an event, for the caller to fill in.
  protocol::Event& log(Time at);
  /// The same, but while a run is being stopped the event waits for its end.
  protocol::Event& log_after_run();
  const launch::Control& order(int rank, launch::Control::Verb verb, std::uint32_t argument = 0);
  /// To every rank that has not ended.
  void order(launch::Control::Verb verb, std::uint32_t argument = 0);
  /// The same, and it is their stop_order from now on.
  void order_stop(launch::Control::Verb verb, std::uint32_t argument);

  protocol::Stretch jobs;
  Time now;
  std::vector<protocol::Event> events;
  /// Each after the rank that it is for.
  std::vector<std::pair<int, launch::Control>> controls;
};

}  // namespace roost::controller
