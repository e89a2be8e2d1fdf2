#include "controller/change.h"

#include "ads/gangs.h"
#include "controller/live_runs.h"
#include "protocol/phases.h"

namespace roost::controller {
namespace {

launch::Control control_for(const protocol::Run& run, launch::Control::Verb verb, std::uint32_t argument) {
  launch::Control control;
  control.set_run(run.state().run());
  control.set_verb(verb);
  control.set_argument(argument);
  return control;
}

}  // namespace

protocol::Run& Change::run(int rank) { return ads::run_of(record(), rank); }

void Change::enter(protocol::Phase next) {
  protocol::JobRecord& job = record();
  if (job.phase() == protocol::SUSPENDED)
    job.set_suspended_ms(job.suspended_ms() + to_millis(now) - job.phase_since());
  if (protocol::job_status(next) != protocol::job_status(job.phase())) job.set_previous_phase(job.phase());
  job.set_phase(next);
  job.set_phase_since(to_millis(now));
}

protocol::Event& Change::log(Time at) {
  events.emplace_back().set_at(to_millis(at));
  return events.back();
}

protocol::Event& Change::log_after_run() {
  return protocol::has_live_run(record()) && run().has_stop_order() ? *run().add_after_stop() : log(now);
}

const launch::Control& Change::order(int rank, launch::Control::Verb verb, std::uint32_t argument) {
  return controls.emplace_back(rank, control_for(run(rank), verb, argument)).second;
}

void Change::order(launch::Control::Verb verb, std::uint32_t argument) {
  for (int rank = 0; rank < ranks(); ++rank) {
    if (!has_ended(run(rank))) order(rank, verb, argument);
  }
}

void Change::order_stop(launch::Control::Verb verb, std::uint32_t argument) {
  order(verb, argument);
  for (int rank = 0; rank < ranks(); ++rank) {
    // The first rank's stands for the job, also when only its mates are left.
    if (rank == 0 || !has_ended(run(rank)))
      *run(rank).mutable_stop_order() = control_for(run(rank), verb, argument);
  }
}

}  // namespace roost::controller
