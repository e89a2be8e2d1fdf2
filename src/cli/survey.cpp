#include "cli/survey.h"

#include <algorithm>

#include "ads/gangs.h"
#include "ads/values.h"
#include "cli/overrun.h"
#include "cli/requests.h"
#include "client/cards.h"
#include "protocol/phases.h"
#include "text/quantities.h"

namespace roost::cli {
namespace {

using launch::RunState;
using protocol::JobRecord;

/// A job that fails sooner than this has most likely not come to its work.
constexpr double soonest_telling_failure = 5;
constexpr double shortest_for_averages = 0.1;
/// Cards are looked at now and then, so a shorter run may have used one unseen.
constexpr double shortest_for_idle_cards = 30;

double real(std::int64_t number) { return static_cast<double>(number); }

double seconds_run(const JobRecord& record, Time now) {
  const RunState& state = record.run().state();
  std::int64_t end = state.exited_at() != 0 ? state.exited_at() : state.ended_at();
  if (end == 0) end = record.phase() == protocol::SUSPENDED ? record.phase_since() : to_millis(now);
  // The record has only the sum over all runs.
  const std::int64_t suspended = record.starts() == 1 ? record.suspended_ms() : 0;
  return real(std::max<std::int64_t>(end - state.executing_at() - suspended, 0)) / 1000;
}

void note_stop(Measure& measure, double used, double limit) {
  ++measure.stopped;
  measure.stopped_at = std::max({measure.stopped_at, used, limit});
}

/// Returns whether the job is held for lack of this.
bool note_hold(Measure& measure, const JobRecord& record, Overrun::Of of) {
  const std::optional<Overrun> overrun = overrun_of(record);
  if (!overrun || overrun->of != of) return false;
  measure.to_try =
      std::max(measure.to_try, text::parse_size(overrun->next_request, text::SizeUnit::mib).value_or(0));
  return true;
}

void add_memory(Survey& survey, const JobRecord& record, const ads::Resources& booked) {
  const protocol::Run& run = record.run();
  const double peak = real(run.state().usage().peak_memory_kib()) / 1024;
  const double limit = real(run.confinement().memory_kib()) / 1024;
  survey.memory.asked.add(real(ads::amount_of(booked, "Memory")));
  survey.memory.is_stated |= limit > 0;
  if (peak > 0) survey.memory.used.add(peak);
  const RunState::Interruption why = run.state().interruption();
  if (note_hold(survey.memory, record, Overrun::Of::memory) || why == RunState::MEMORY_LIMIT ||
      why == RunState::MACHINE_OUT_OF_MEMORY)
    note_stop(survey.memory, peak, limit);
}

void add_disk(Measure& disk, const JobRecord& record, const ads::Resources& booked) {
  const protocol::Run& run = record.run();
  const double peak = real(run.state().usage().disk_kib()) / 1024;
  const double limit = real(run.confinement().disk_kib()) / 1024;
  disk.asked.add(real(ads::amount_of(booked, "Disk")) / 1024);
  disk.is_stated |= limit > 0;
  // With no limit to keep, the folder is measured only when it is cleared.
  if (limit > 0 || run.state().stage() == RunState::ENDED) disk.used.add(peak);
  if (note_hold(disk, record, Overrun::Of::disk) || run.state().interruption() == RunState::DISK_LIMIT)
    note_stop(disk, peak, limit);
}

void add_time(Survey& survey, const protocol::Run& run, double seconds) {
  const bool is_whole_run = run.limits().execute_ms() == 0 && run.limits().run_ms() > 0;
  const double limit = real(is_whole_run ? run.limits().run_ms() : run.limits().execute_ms()) / 1000;
  survey.limits_whole_run |= is_whole_run;
  survey.time.is_stated |= limit > 0;
  if (limit > 0) survey.time.asked.add(limit);
  survey.time.used.add(seconds);
  const RunState::Interruption why = run.state().interruption();
  if (why == RunState::RUN_LIMIT || why == RunState::EXECUTE_LIMIT) note_stop(survey.time, 0, limit);
}

void add_gpus(Survey& survey, const JobRecord& record, const protocol::Node& node, double seconds) {
  const protocol::Run& run = record.run();
  const protocol::Resource* booked = ads::find_resource(run.booked(), "GPUs");
  if (booked == nullptr || booked->ids().empty()) return;
  survey.gpus.is_stated = true;
  // What part of a card a size comes to depends on the card.
  const bool is_fraction = booked->part() > 0 && survey.gpu_memory_request == 0;
  survey.gpus.asked.add(real(booked->amount()) * (is_fraction ? booked->part() : 1));
  survey.shares_gpus |= booked->part() > 0;

  const protocol::Card* found = client::find_card(node, booked->ids(0));
  const protocol::Card& card = found != nullptr ? *found : protocol::Card::default_instance();
  const double size = real(card.memory_mib());
  if (size > 0 && (survey.card_memory == 0 || size < survey.card_memory)) survey.card_memory = size;
  const double share = run.gpus().shares_mib().empty() ? size : real(run.gpus().shares_mib(0));
  if (share > 0) survey.gpu_memory.asked.add(share);

  const launch::Usage& usage = run.state().usage();
  const bool was_watched = client::is_real(card) && seconds >= shortest_for_idle_cards;
  const double peak = real(usage.peak_gpu_memory_mib());
  if (peak > 0 || (was_watched && usage.gpu_ms() == 0)) survey.gpu_memory.used.add(peak);
  // The driver gives no load for a slice, and may give none for a share.
  const bool has_load = (was_watched || peak > 0) && !client::is_slice(card) && booked->part() == 0;
  if (seconds > 0 && (usage.gpu_ms() > 0 || has_load))
    survey.gpus.used.add(std::min(real(usage.gpu_ms()) / 1000 / seconds, real(booked->amount())));
  if (note_hold(survey.gpu_memory, record, Overrun::Of::gpu_memory))
    note_stop(survey.gpu_memory, peak, share);
}

/// A gang's requests are for each of its slots, so they must do for the one that uses the most.
JobRecord as_busiest_rank(JobRecord gang) {
  launch::Usage most = ads::usage_of(gang);
  std::int64_t cpu_ms = 0, gpu_ms = 0;
  for (int rank = 0; rank < ads::ranks_of(gang); ++rank) {
    const launch::Usage& usage = ads::run_of(gang, rank).state().usage();
    cpu_ms = std::max<std::int64_t>(cpu_ms, usage.user_cpu_ms() + usage.system_cpu_ms());
    gpu_ms = std::max<std::int64_t>(gpu_ms, usage.gpu_ms());
  }
  most.set_user_cpu_ms(cpu_ms);
  most.clear_system_cpu_ms();
  most.set_gpu_ms(gpu_ms);
  *gang.mutable_run()->mutable_state()->mutable_usage() = std::move(most);
  gang.clear_mates();
  return gang;
}

/// For a run that did not book just what it asked for.
ads::Resources requested_by(const classad::Ad& job) {
  ads::Resources resources;
  for (const auto& [name, amount] : requests_of(job)) {
    protocol::Resource& resource = *resources.Add();
    resource.set_name(name);
    resource.set_amount(static_cast<std::int64_t>(amount));
  }
  return resources;
}

}  // namespace

void Survey::add(const JobRecord& record, const ads::Resources& booked, const protocol::Node& node,
                 Time now) {
  if (!record.mates().empty()) return add(as_busiest_rank(record), booked, node, now);
  const protocol::Run& run = record.run();
  if (run.state().executing_at() == 0) {
    ++not_run;
    return;
  }
  const double seconds = seconds_run(record, now);
  const bool has_ended = run.state().has_exit() && run.state().interruption() == RunState::NONE;
  if (has_ended && record.phase() == protocol::FAILED && seconds < soonest_telling_failure) {
    ++failed_at_once;
    return;
  }
  const bool was_cut_short = !has_ended && !protocol::has_live_run(record);
  ++(has_ended ? ended : was_cut_short ? cut_short : running);

  const launch::Usage& usage = run.state().usage();
  cpus.asked.add(real(ads::amount_of(booked, "Cpus")));
  if (usage.peak_threads() > 0) threads.used.add(usage.peak_threads());
  if (seconds < shortest_for_averages) {
    ++too_short;
  } else if (usage.peak_memory_kib() > 0) {  // Otherwise no figures have come yet.
    cpus.used.add(real(usage.user_cpu_ms() + usage.system_cpu_ms()) / 1000 / seconds);
  }
  add_memory(*this, record, booked);
  add_disk(disk, record, booked);
  add_time(*this, run, seconds);
  add_gpus(*this, record, node, seconds);
  machine_memory = std::max(machine_memory, real(ads::amount_of(node.resources(), "Memory")));
}

Survey Survey::of(Jobs& jobs, const Selection& selection, std::uint64_t most) {
  Survey survey;
  const Time now = jobs.now();
  SetId last_set = 0;
  jobs.for_each(selection, [&](JobId id, const JobRecord& record) {
    if (std::exchange(last_set, id.set) != id.set) {
      const Job first = jobs.make(id, record);
      survey.is_auto |= has_auto_memory(first.ad);
      survey.gpu_memory_request = std::max(
          survey.gpu_memory_request, real(ads::integer_of(first.ad, "RequestMemoryPerGPU").value_or(0)));
    }
    const protocol::Run& run = record.run();
    const protocol::Node& node = client::node_named(jobs.pool_info(), run.node());
    // Making a job's ad takes longer than all the rest, and only a static slot calls for it.
    if (record.has_run() && run.child() == 0) {
      survey.add(record, requested_by(jobs.make(id, record).ad), node, now);
    } else {
      survey.add(record, run.booked(), node, now);
    }
    return --most > 0;
  });
  return survey;
}

}  // namespace roost::cli
