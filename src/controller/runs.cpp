// Starting runs, and hearing how they go.
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ads/streams.h"
#include "controller/confinement.h"
#include "controller/controller.h"
#include "controller/gpu_use.h"
#include "controller/limits.h"
#include "controller/origin.h"
#include "controller/policy.h"
#include "controller/run_life.h"
#include "controller/start_order.h"

namespace roost::controller {

using launch::Control;
using launch::RunState;

const protocol::Run* Controller::find_run(RunId id) const {
  const std::optional<JobId> job = live_runs_.job_of(id);
  if (!job) return nullptr;
  for (const protocol::Run* run : runs_of(queue_.record(*job))) {
    if (RunId{run->state().run()} == id) return run;
  }
  return nullptr;
}

void Controller::tell_scheduler_of_run(const protocol::Stretch& job, Time now) {
  const JobId id = protocol::first_job(job);
  const auto ads = queue_.ads(id.set);
  const protocol::Run& run = job.record().run();
  protocol::JobRecord as_started = job.record();
  as_started.set_phase(protocol::WAITING);
  as_started.set_starts(as_started.starts() - 1);
  if (run.has_edits_at_start()) *as_started.mutable_edits() = run.edits_at_start().attributes();
  scheduler_.add_running(id, origin_of(*queue_.find_set(id.set)), ads->ad(id.proc, as_started), run, now);
  if (run.has_edits_at_start()) scheduler_.note_limit(id, ads->ad(id.proc, job.record()));
}

void Controller::give_up(RunId id, const std::string& reason, Time now) {
  const protocol::Run* known = find_run(id);
  if (known == nullptr) return;
  protocol::Run run = *known;
  run.set_lost_because(reason);
  queue_.note_run(live_runs_.job_of(id).value(), run);
  RunState gone = run.state();
  gone.set_stage(RunState::ENDED);
  gone.set_interruption(RunState::LOST);
  gone.set_ended_at(to_millis(now));
  take_state(run.node(), gone, now);
}

void Controller::catch_up_with(RunId run_id, bool node_knows_it, Time now) {
  const JobId id = live_runs_.job_of(run_id).value();
  Change change{queue_.job(id), now};
  const protocol::Run& run = change.run();
  if (!node_knows_it &&
      (run.state().executing_at() != 0 || run.has_stop_order() || may_run_unknown_to_us(id.set)))
    return give_up(run_id, "", now);
  if (!node_knows_it) effects_.starts.push_back({queue_.ads(id.set), change.jobs});
  if (run.has_stop_order()) order(run.node(), run.stop_order());
  if (change.phase() == protocol::SUSPENDED) {
    change.order(Control::SUSPEND);
  } else if (change.record().suspensions() > 0) {
    change.order(Control::CONTINUE);
  }
  if (!change.record().edits().empty()) order_time_limits(change);
  for (const Control& control : change.controls) order(run.node(), control);
}

void Controller::take_state(const std::string& node, const RunState& state, Time now) {
  const auto id = live_runs_.job_of(RunId{state.run()});
  if (!id) return;
  Change change{queue_.job(*id), now};
  if (state.stage() < change.run().state().stage()) return;
  const RunState whole = with_gpu_use(state, change.run().state().usage());
  const bool is_news = is_milestone(change.run(), whole, now);
  if (is_news) {
    const auto ad = [&](const protocol::JobRecord& record) {
      return queue_.ads(id->set)->ad(id->proc, record);
    };
    if (change.run().state().executing_at() == 0 && state.executing_at() != 0 && !state.has_failure())
      note_good_start(node);
    const protocol::Node& described = nodes_.description_of(node);
    advance_run(
        change, whole, described,
        {.exit = [&](const protocol::JobRecord& record) { return judge_exit(ad(record), now); },
         .lack_of_memory =
             [&](const protocol::JobRecord& record) {
               // The scheduler does not know a drained node.
               const std::int64_t most = scheduler_.site().find_node(node)
                                             ? scheduler_.most_memory_for(*id, now)
                                             : ads::amount_of(described.resources(), "Memory");
               return more_memory_for(ad(record), record, most);
             },
         .failure =
             [&](protocol::JobRecord& record) { return excuse_failure(*id, record.run(), record, now); }});
  } else {
    *change.run().mutable_state()->mutable_usage() = whole.usage();
  }
  if (has_outgrown_booking(change.run())) outgrown_.insert(*id);
  is_news ? apply(std::move(change)) : queue_.note_run(*id, change.run());
}

void Controller::start(const scheduler::Placement& placement, Time now) {
  const scheduler::Site& site = scheduler_.site();
  const JobId id = placement.job;
  const protocol::Node& node = placement.slot ? site.node_of(*placement.slot).description
                                              : nodes_.description_of(submit_host(*queue_.find_set(id.set)));
  Change change{queue_.job(id), now};
  const classad::Ad job = queue_.ads(id.set)->ad(id.proc, change.record());
  protocol::Run run;
  run.mutable_state()->set_run(counters_.next_run++);
  run.set_node(node.name());
  const std::string users_folder = options_.is_shared ? '/' + queue_.find_set(id.set)->owner() : "";
  run.set_scratch(fmt::format("{}{}/dir_{}", node.scratch_root(), users_folder, run.state().run()));
  if (placement.slot) {
    const protocol::Slot& slot = site.slots()[*placement.slot].description;
    run.set_slot(slot.id());
    if (slot.is_partitionable()) run.set_child(live_runs_.free_child(node.name(), slot.id()));
    run.set_transfers_files(ads::transfers_files(job));
    *run.mutable_booked() = scheduler_.booking_of(id);
    for (const std::int64_t share : scheduler_.card_shares_mib(id)) run.mutable_gpus()->add_shares_mib(share);
  }
  start_run(change, std::move(run));
  *change.run().mutable_limits() = limits_for(job, change.jobs);
  *change.run().mutable_confinement() =
      confinement_of(*queue_.ads(id.set), change.jobs, job, node,
                     cpus_to_avoid(node, ads::amount_of(change.run().booked(), "Cpus")));
  effects_.starts.push_back({queue_.ads(id.set), change.jobs});
  apply(std::move(change));
}

/// Other runs', and if that leaves enough, those to which outsiders are pinned.
std::set<std::uint32_t> Controller::cpus_to_avoid(const protocol::Node& node, std::int64_t cores) {
  const std::set<std::uint32_t>& taken = live_runs_.pinned_cpus(node.name());
  const auto& outsiders = nodes_.all().at(node.name()).sighting.pinned_cpus();
  if (outsiders.empty()) return taken;
  std::set<std::uint32_t> all = taken;
  all.insert(outsiders.begin(), outsiders.end());
  return choose_cores(node, cores, all).empty() ? taken : all;
}

launch::Limits Controller::limits_for(const classad::Ad& job, const protocol::Stretch& running) const {
  const std::string& node = running.record().run().node();
  launch::Limits limits = limits_of(job, nodes_.description_of(node));
  if (node != options_.host) limits.set_lease_ms(lease_of(job, leases_.usual()).count());
  const std::int64_t most = scheduler_.queue_time_limit(protocol::first_job(running)).count();
  if (most > 0 && (limits.run_ms() == 0 || limits.run_ms() > most)) limits.set_run_ms(most);
  return limits;
}

GangView Controller::gang_view(const protocol::JobRecord& record, std::uint32_t rank) const {
  GangView gang{rank};
  if (record.mates().empty()) return gang;
  for (const protocol::Run* run : runs_of(record)) gang.nodes.push_back(&nodes_.description_of(run->node()));
  return gang;
}

std::vector<protocol::AgentOrder> Controller::orders_for(std::span<const Start> starts, Time now) {
  std::vector<protocol::AgentOrder> orders;
  for (const auto& [ads, job, rank] : starts) {
    if (!live_runs_.job_of(RunId{job.record().run().state().run()})) continue;
    const std::string& node = job.record().run().node();
    try {
      protocol::StartRun start =
          start_order(*ads, job, nodes_.description_of(node), gang_view(job.record(), rank),
                      submit_host(*queue_.find_set(job.set())));
      orders.emplace_back().set_node(node);
      orders.back().mutable_start()->Swap(&start);
    } catch (const std::exception& error) {
      RunState failed = job.record().run().state();
      failed.set_stage(RunState::ENDED);
      failed.set_ended_at(to_millis(now));
      failed.mutable_failure()->set_step(launch::Failure::EXECUTE);
      failed.mutable_failure()->set_message(error.what());
      take_state(node, failed, now);
    }
  }
  return orders;
}

}  // namespace roost::controller
