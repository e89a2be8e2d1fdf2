#include "controller/change.h"

#include "protocol/phases.h"

namespace roost::controller {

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

void Change::order(launch::Control::Verb verb, std::uint32_t argument) {
  launch::Control& control = controls.emplace_back();
  control.set_run(run().state().run());
  control.set_verb(verb);
  control.set_argument(argument);
}

}  // namespace roost::controller
