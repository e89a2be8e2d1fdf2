// What the usage ledger and the traces are told of runs.
#include <algorithm>
#include <chrono>

#include "ads/slot_ads.h"
#include "controller/controller.h"
#include "overflow/fleet.h"
#include "protocol/ledger.h"

namespace roost::controller {
namespace {

using protocol::Sums;

/// A run seems longer only if the clock has been set, and the ledger would have to write it all out.
constexpr Duration longest_run = std::chrono::years{3};
constexpr Duration trace_delay = std::chrono::seconds{1};

double in_seconds(std::int64_t millis) { return static_cast<double>(millis) / 1000; }

double cores_of(const protocol::Run& run) {
  return static_cast<double>(ads::amount_of(run.booked(), "Cpus"));
}

double cards_of(const protocol::Run& run) {
  const protocol::Resource* cards = ads::find_resource(run.booked(), "GPUs");
  if (cards == nullptr) return 0;
  return static_cast<double>(cards->amount()) * (cards->part() > 0 ? cards->part() : 1);
}

/// For a run that has ended. One that exits well and is queued again by its own rule has done its part.
bool was_in_vain(const protocol::JobRecord& record) {
  if (record.phase() == protocol::SUCCEEDED || record.phase() == protocol::CANCELLED) return false;
  const launch::RunState& state = record.run().state();
  return record.phase() == protocol::FAILED || !state.exit().has_code() || state.exit().code() != 0 ||
         state.has_failure() || state.interruption() != launch::RunState::NONE;
}

Sums sums_at_start(const protocol::JobRecord& record) {
  Sums sums;
  const double wait = in_seconds(record.run().waited_ms());
  add(sums, Sums::RUNS, 1);
  add(sums, Sums::JOBS, record.starts() == 1 ? 1 : 0);
  add(sums, Sums::WAIT_SECONDS, wait);
  sums.set_longest_wait_seconds(wait);
  return sums;
}

/// Every rank keeps its booking for the whole time.
Sums sums_over(const protocol::JobRecord& record, double seconds) {
  Sums sums;
  double measured_cards = 0, used_of_measured = 0;
  for (const protocol::Run* run : runs_of(record)) {
    const launch::Usage& used = run->state().usage();
    const auto memory_mib = static_cast<double>(ads::amount_of(run->booked(), "Memory"));
    const double peak_mib = static_cast<double>(used.peak_memory_kib()) / 1024;
    add(sums, Sums::CORE_SECONDS, cores_of(*run) * seconds);
    add(sums, Sums::USED_CORE_SECONDS, in_seconds(used.user_cpu_ms() + used.system_cpu_ms()));
    add(sums, Sums::MEMORY_MIB_SECONDS, memory_mib * seconds);
    add(sums, Sums::WASTED_MEMORY_MIB_SECONDS, std::max(memory_mib - peak_mib, 0.) * seconds);
    add(sums, Sums::GPU_SECONDS, cards_of(*run) * seconds);
    add(sums, Sums::USED_GPU_SECONDS, in_seconds(used.gpu_ms()));
    if (run->allocation() != 0) {
      add(sums, Sums::OVERFLOW_CORE_SECONDS, cores_of(*run) * seconds);
      add(sums, Sums::OVERFLOW_GPU_SECONDS, cards_of(*run) * seconds);
    }
    if (!run->gpus().was_measured()) continue;  // A card that does not tell its load is not called idle.
    measured_cards += cards_of(*run);
    used_of_measured += in_seconds(used.gpu_ms());
  }
  add(sums, Sums::WASTED_CORE_SECONDS,
      std::max(amount_in(sums, Sums::CORE_SECONDS) - amount_in(sums, Sums::USED_CORE_SECONDS), 0.));
  add(sums, Sums::WASTED_GPU_SECONDS, std::max((measured_cards * seconds) - used_of_measured, 0.));
  return sums;
}

protocol::Charge charge_for(const std::string& owner, const protocol::JobRecord& record, std::int64_t until) {
  protocol::Charge charge;
  charge.set_user(owner);
  charge.set_from(std::max(record.run().started_at(), until - longest_run.count()));
  charge.set_until(std::max(until, charge.from()));
  *charge.mutable_at_start() = sums_at_start(record);
  *charge.mutable_spread() = sums_over(record, in_seconds(charge.until() - charge.from()));
  return charge;
}

/// Those of the local and scheduler universes, such as a DAG's driver, have nothing to be charged for.
bool has_booking(const protocol::JobRecord& record) { return record.run().slot() != 0; }

}  // namespace

void Controller::trace(JobId id, const protocol::JobRecord& record, int rank, Tracer::Source source,
                       Time now) {
  if (tracer_.note(id, record, rank, source, now)) effects_due_ = sooner(effects_due_, now + trace_delay);
}

protocol::Cost Controller::cost_of(const protocol::Run& run, std::int64_t until) {
  const double seconds = in_seconds(std::max<std::int64_t>(until - run.started_at(), 0));
  protocol::Cost cost;
  cost.set_runs(
      run.state().executing_at() != 0 && run.state().failure().step() != launch::Failure::EXECUTE ? 1 : 0);
  cost.set_busy_core_seconds(cores_of(run) * seconds);
  cost.set_busy_gpu_seconds(cards_of(run) * seconds);
  return cost;
}

void Controller::account_for_end(const protocol::Stretch& job) {
  tracer_.end(job);
  const protocol::JobRecord& record = job.record();
  if (!has_booking(record)) return;
  const launch::RunState& end = record.run().state();
  for (const protocol::Run* run : runs_of(record)) {
    if (overflow::Flotilla* flotilla = fleet_->holder_of(run->allocation())) {
      const bool has_exited = end.has_exit() && end.interruption() == launch::RunState::NONE;
      flotilla->note_end(run->allocation(), cost_of(*run, end.ended_at()), has_exited,
                         from_millis(end.ended_at()));
    }
  }
  protocol::Charge& charge = effects_.changes.charges.emplace_back(
      charge_for(queue_.owner_of(job.set()), record, record.run().state().ended_at()));
  if (!was_in_vain(record)) return;
  Sums& sums = *charge.mutable_spread();
  add(sums, Sums::FAILED_CORE_SECONDS, amount_in(sums, Sums::CORE_SECONDS));
  add(sums, Sums::FAILED_GPU_SECONDS, amount_in(sums, Sums::GPU_SECONDS));
}

/// The store reads just after it has written the changes that are being taken. So each run is either here or
/// there, and never both.
void Controller::add_live_use(Lookup& lookup) const {
  if (const protocol::GetTraces& wanted = lookup.request.get_traces(); lookup.request.has_get_traces())
    lookup.live_trace = tracer_.so_far({wanted.set(), wanted.proc()}, advanced_at_);
  if (!lookup.request.has_get_usage()) return;
  lookup.live_charges = fleet_->live_charges(advanced_at_);
  for (const JobId id : live_runs_.jobs()) {
    if (const protocol::JobRecord& record = queue_.record(id); has_booking(record))
      lookup.live_charges.push_back(charge_for(queue_.owner_of(id.set), record, to_millis(advanced_at_)));
  }
}

}  // namespace roost::controller
