// Starting runs, and hearing how they go.
#include <algorithm>
#include <memory>
#include <set>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/streams.h"
#include "controller/confinement.h"
#include "controller/controller.h"
#include "controller/gang_life.h"
#include "controller/gpu_use.h"
#include "controller/interactive.h"
#include "controller/limits.h"
#include "controller/origin.h"
#include "controller/overrun.h"
#include "controller/policy.h"
#include "controller/run_life.h"
#include "controller/start_order.h"
#include "overflow/fleet.h"

namespace roost::controller {

using launch::Control;
using launch::RunState;

namespace {

RunState ended(RunState state, RunState::Interruption how, Time now) {
  state.set_stage(RunState::ENDED);
  state.set_interruption(how);
  state.set_ended_at(to_millis(now));
  return state;
}

}  // namespace

const protocol::Run* Controller::find_run(RunId id) const {
  const std::optional<LiveRuns::Rank> found = live_runs_.find(id);
  return found ? &ads::run_of(queue_.record(found->job), found->rank) : nullptr;
}

void Controller::tell_scheduler_of_run(const protocol::Stretch& job, Time now) {
  const JobId id = protocol::first_job(job);
  const auto ads = queue_.ads(id.set);
  const protocol::Run& run = job.record().run();
  protocol::JobRecord as_started = job.record();
  as_started.set_phase(protocol::WAITING);
  as_started.set_starts(as_started.starts() - 1);
  if (run.has_edits_at_start()) *as_started.mutable_edits() = run.edits_at_start().attributes();
  scheduler_.add_running(id, origin_of(*queue_.find_set(id.set)), ads->ad(id.proc, as_started), run, now,
                         job.record().mates());
  if (run.has_edits_at_start()) scheduler_.note_limit(id, ads->ad(id.proc, job.record()));
}

void Controller::give_up(RunId id, const std::string& reason, Time now) {
  const protocol::Run* known = find_run(id);
  if (known == nullptr) return;
  protocol::Run run = *known;
  run.set_lost_because(reason);
  queue_.note_run(live_runs_.job_of(id).value(), run);
  take_state(run.node(), ended(run.state(), RunState::LOST, now), now);
}

void Controller::catch_up_with(RunId run_id, bool node_knows_it, Time now) {
  const auto [id, rank] = live_runs_.find(run_id).value();
  Change change{queue_.job(id), now};
  const protocol::Run& run = change.run(rank);
  const bool leads_breaking_gang =
      rank == 0 && change.ranks() > 1 && !run.has_stop_order() &&
      is_breaking_up(change.record(), queue_.ads(id.set)->ad(id.proc, change.record()));
  const bool has_begun = run.state().executing_at() != 0;
  if (!node_knows_it && (has_begun || may_run_unknown_to_us(id.set))) return give_up(run_id, "", now);
  // Its start never arrived, so nothing is lost. A mate that is only given a time limit still gets its turn.
  if (!node_knows_it && (leads_breaking_gang ||
                         (run.has_stop_order() && run.stop_order().verb() != Control::SET_EXECUTE_LIMIT))) {
    return take_state(run.node(), ended(run.state(), RunState::ORDERED, now), now);
  }
  if (!node_knows_it) {
    effects_.starts.push_back(
        {queue_.ads(id.set), std::make_shared<protocol::Stretch>(change.jobs), run.rank()});
  }
  if (run.has_stop_order()) order(run.node(), run.stop_order());
  if (leads_breaking_gang) change.order(rank, Control::STOP);
  if (change.phase() == protocol::SUSPENDED) {
    change.order(rank, Control::SUSPEND);
  } else if (change.record().suspensions() > 0) {
    change.order(rank, Control::CONTINUE);
  }
  if (!change.record().edits().empty()) order_time_limits(change, rank);
  for (const auto& [to, control] : change.controls) order(run.node(), control);
}

void Controller::take_state(const std::string& node, const RunState& state, Time now) {
  const protocol::Run* known = find_run(RunId{state.run()});
  if (known == nullptr || state.stage() < known->state().stage()) return;
  const auto [id, rank] = live_runs_.find(RunId{state.run()}).value();
  const RunState whole = with_gpu_use(state, known->state().usage());
  if (const protocol::Run& lead = queue_.record(id).run(); lead.interactive().idle_limit_ms() > 0 &&
                                                           lead.state().stage() == RunState::EXECUTING &&
                                                           shows_unseen_work(rank, state.usage().present()))
    order(lead.node(), RunId{lead.state().run()}, Control::NOT_IDLE);
  if (!is_milestone(*known, whole, now)) {
    protocol::Run run = *known;
    *run.mutable_state()->mutable_usage() = whole.usage();
    if (has_outgrown_booking(run)) outgrown_.insert(id);
    queue_.note_run(id, run);
    return trace(id, queue_.record(id), rank, Tracer::Source::report, now);
  }
  if (known->state().executing_at() == 0 && state.executing_at() != 0 && !state.has_failure())
    note_good_start(node);
  Change change{queue_.job(id), now};
  if (known->allocation() != 0 && !known->lost_because().empty())
    note_outlasting(*known, change.record(), now);
  if (change.ranks() == 1) {
    advance_run(change, whole, judge_of(id, now));
  } else {
    advance_gang(change, rank, whole, queue_.ads(id.set)->ad(id.proc, change.record()), judge_of(id, now));
  }
  if (has_outgrown_booking(change.run(rank))) outgrown_.insert(id);
  trace(id, change.record(), rank, Tracer::Source::report, now);
  apply(std::move(change));
}

Judge Controller::judge_of(JobId id, Time now) {
  using protocol::JobRecord;
  using protocol::Run;
  const auto ad = [this, id](const JobRecord& record) { return queue_.ads(id.set)->ad(id.proc, record); };
  return {
      .exit = [=](const JobRecord& record) { return judge_exit(ad(record), now); },
      .overrun = [this](const Run& run) { return hold_for_overrun(run, nodes_.description_of(run.node())); },
      .lack_of_memory =
          [=, this](const JobRecord& record, const Run& run) {
            // The scheduler does not know a drained node.
            const std::int64_t most =
                scheduler_.site().find_node(run.node())
                    ? scheduler_.most_memory_for(id, now)
                    : ads::amount_of(nodes_.description_of(run.node()).resources(), "Memory");
            return more_memory_for(ad(record), record, run, most);
          },
      .is_fatal = [=](const JobRecord& record,
                      const protocol::Hold& why) { return ends_job(why, ad(record)); },
      .failure = [=, this](JobRecord& record,
                           const Run& run) { return excuse_failure(id, run, record, now); }};
}

protocol::Run Controller::new_run(const scheduler::Placement& placement, std::uint32_t rank,
                                  const classad::Ad& job) {
  const scheduler::Site& site = scheduler_.site();
  const JobId id = placement.job;
  const protocol::SetInfo& set = *queue_.find_set(id.set);
  const std::optional<std::size_t> slot = rank == 0 ? placement.slot : placement.mates[rank - 1];
  const protocol::Node& node =
      slot ? site.node_of(*slot).description : nodes_.description_of(submit_host(set));
  protocol::Run run;
  run.mutable_state()->set_run(counters_.next_run++);
  run.set_rank(rank);
  run.set_node(node.name());
  run.set_allocation(node.tenancy().allocation());
  // A personal pool may have been lent a machine with a shared install.
  const bool is_shared =
      !node.has_tenancy() && (options_.is_shared || (node.name() != options_.host && node.home().empty()));
  const std::string users_folder = is_shared ? '/' + set.owner() : "";
  run.set_scratch(fmt::format("{}{}/dir_{}", node.scratch_root(), users_folder, run.state().run()));
  if (slot) {
    const protocol::Slot& layout = site.slots()[*slot].description;
    run.set_slot(layout.id());
    if (layout.is_partitionable()) run.set_child(live_runs_.free_child(node.name(), layout.id()));
    run.set_transfers_files(ads::transfers_files(job));
    *run.mutable_booked() = scheduler_.booking_of(id, rank);
    for (const std::int64_t share : scheduler_.card_shares_mib(id, rank))
      run.mutable_gpus()->add_shares_mib(share);
  }
  *run.mutable_limits() = limits_for(id, job, run);
  if (rank == 0 && is_interactive(job)) *run.mutable_interactive() = interactive_terms(job, options_.policy);
  *run.mutable_confinement() = confinement_of(*queue_.ads(id.set), id.proc, queue_.record(id), run, job, node,
                                              cpus_to_avoid(node, ads::amount_of(run.booked(), "Cpus")));
  return run;
}

void Controller::start(const scheduler::Placement& placement, Time now) {
  const JobId id = placement.job;
  Change change{queue_.job(id), now};
  const classad::Ad job = queue_.ads(id.set)->ad(id.proc, change.record());
  std::vector<protocol::Run> runs;
  for (std::uint32_t rank = 0; rank <= placement.mates.size(); ++rank)
    live_runs_.book(runs.emplace_back(new_run(placement, rank, job)));
  for (const protocol::Run& run : runs) {
    if (overflow::Flotilla* flotilla = fleet_->holder_of(run.allocation()))
      flotilla->note_start(run.allocation());
  }
  start_run(change, std::move(runs));
  if (is_away(submit_host(*queue_.find_set(id.set)))) expect_stranded_runs(now);
  const auto started = std::make_shared<const protocol::Stretch>(change.jobs);
  for (std::uint32_t rank = 0; rank <= placement.mates.size(); ++rank)
    effects_.starts.push_back({queue_.ads(id.set), started, rank});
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

launch::Limits Controller::limits_for(JobId id, const classad::Ad& job, const protocol::Run& run) const {
  const std::string& node = run.node();
  launch::Limits limits = limits_of(job, nodes_.description_of(node));
  if (node != options_.host) limits.set_lease_ms(lease_of(job, leases_.usual()).count());
  const std::int64_t most = scheduler_.queue_time_limit(id).count();
  if (most > 0 && (limits.run_ms() == 0 || limits.run_ms() > most)) limits.set_run_ms(most);
  // Such a mate may be ready long before the program starts.
  if (run.rank() > 0 && ads::gang_of(job).is_spread) limits.clear_execute_ms();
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
  for (const auto& [job_ads, job, rank] : starts) {
    const protocol::Run& run = ads::run_of(job->record(), static_cast<int>(rank));
    if (!live_runs_.job_of(RunId{run.state().run()})) continue;
    const std::string& node = run.node();
    try {
      protocol::StartRun start =
          start_order(*job_ads, *job, nodes_.description_of(node), gang_view(job->record(), rank),
                      submit_host(*queue_.find_set(job->set())));
      orders.emplace_back().set_node(node);
      orders.back().mutable_start()->Swap(&start);
    } catch (const std::exception& error) {
      RunState failed = run.state();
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
