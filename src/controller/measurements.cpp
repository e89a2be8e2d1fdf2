// What the controller does about measurements: of the machines, and of what runs use.
#include <algorithm>
#include <map>
#include <set>

#include "ads/gangs.h"
#include "controller/controller.h"
#include "controller/gpu_use.h"
#include "controller/more_memory.h"
#include "controller/outside.h"

namespace roost::controller {

using launch::RunState;

void Controller::take_sighting(const std::string& name, const protocol::Sighting& sighting, Time now) {
  Nodes::Known* node = nodes_.find(name);
  if (node == nullptr) return;
  const bool is_repeated = sighting.at() == node->sighting.at();
  node->sighting = sighting;
  node->trespassers.clear();
  for (const protocol::RunOnCards& seen : sighting.runs()) {
    const protocol::Run* run = find_run(RunId{seen.run()});
    if (run == nullptr || run->node() != name) continue;
    const JobId id = live_runs_.job_of(RunId{seen.run()}).value();
    if (auto found = as_trespasser(seen, id, *run, queue_.owner_of(id.set)))
      node->trespassers.push_back(std::move(*found));
  }
  tell_scheduler_of_outside(name);
  if (is_repeated || node->description.cards().empty()) return;

  for (const RunId run : live_runs_.on(name)) {
    const auto [id, rank] = live_runs_.find(run).value();
    Change change{queue_.job(id), now};
    if (take_gpu_use(change, rank, sighting, node->description)) {
      apply(std::move(change));
    } else {
      queue_.note_run(id, change.run(rank));
      for (const auto& [to, control] : change.controls) order(change.run(to).node(), control);
    }
    if (const protocol::JobRecord& record = queue_.record(id); ads::run_of(record, rank).has_gpus())
      trace(id, record, rank, Tracer::Source::sighting, now);
  }
}

void Controller::learn_from_end(const protocol::Stretch& job, Time now) {
  const RunState& state = job.record().run().state();
  const bool is_whole =
      state.interruption() == RunState::NONE && state.exit().has_code() && state.exit().code() == 0;
  // A program that fails at once has shown nothing, but one that was stopped for its size has.
  const bool has_told = state.exited_at() - state.executing_at() >= scheduler::telling_time.count() ||
                        state.interruption() == RunState::MEMORY_LIMIT ||
                        outgrown_.contains(protocol::first_job(job));
  if (state.executing_at() != 0 && (is_whole || has_told))
    learn_from(protocol::first_job(job), job.record(), is_whole, now);
  outgrown_.erase(protocol::first_job(job));

  for (int rank = 0; rank < ads::ranks_of(job.record()); ++rank) {
    const protocol::Run& run = ads::run_of(job.record(), rank);
    const protocol::Resource* cards = ads::find_resource(run.booked(), "GPUs");
    Nodes::Known* node = cards == nullptr ? nullptr : nodes_.find(run.node());
    if (node == nullptr) continue;
    for (const std::string& card : cards->ids()) node->cards_left_at[card] = run.state().ended_at();
    tell_scheduler_of_outside(run.node());
  }
}

void Controller::learn_from(JobId id, const protocol::JobRecord& record, bool is_whole, Time now) {
  RunState of_all = record.run().state();
  *of_all.mutable_usage() = ads::usage_of(record);
  protocol::Profile measured = scheduler::measure(of_all, ads::booked_by_all(record, "Cpus"), now);
  measured.set_is_settled(is_whole);
  scheduler_.note_use(id, std::move(measured), now);
}

/// Jobs may run for days, and their siblings should not wait for an end to learn from.
void Controller::learn_from_long_runs(Time now) {
  lesson_due_.reset();
  for (const JobId id : live_runs_.jobs()) {
    const protocol::Run& run = queue_.record(id).run();
    const bool is_executing = run.state().stage() == RunState::EXECUTING;
    const Time told_at =
        (is_executing ? from_millis(run.state().executing_at()) : now) + scheduler::telling_time;
    if (told_at <= now) learn_from(id, queue_.record(id), false, now);
    // Not for each in its turn, since every look goes through them all.
    const Time soonest = now + scheduler::telling_time / 6;
    lesson_due_ =
        sooner(lesson_due_, told_at <= now ? now + scheduler::telling_time : std::max(told_at, soonest));
  }
}

std::optional<int> Controller::raise_bookings(JobId id, Time now) {
  bool has_raised = false, has_more_to_raise = false;
  for (int rank = 0; rank < ads::ranks_of(queue_.record(id)); ++rank) {
    const protocol::Run& run = ads::run_of(queue_.record(id), rank);
    if (!has_outgrown_booking(run)) continue;
    if (!scheduler_.site().find_node(run.node())) {
      has_more_to_raise = true;  // On a drained node, nothing else wants the memory.
      continue;
    }
    const auto raised = scheduler_.raise_memory(id, peak_memory_mib(run), now, rank);
    if (!raised) return rank;
    Change change{queue_.job(id), now};
    note_raise(change, change.run(rank), *raised);
    apply(std::move(change));
    has_raised = true;
  }
  if (has_raised && !has_more_to_raise) outgrown_.erase(id);
  return std::nullopt;
}

/// Comes before each pass, so that room which has come free goes to jobs that already use it.
void Controller::make_room_for_outgrown(Time now) {
  std::map<std::string, RunId> youngest_without_room;
  std::set<std::string> being_cleared;
  for (const JobId id : std::set{outgrown_}) {
    if (queue_.record(id).run().has_stop_order()) {
      for (std::string& node : ads::nodes_of(queue_.record(id))) being_cleared.insert(std::move(node));
    } else if (const std::optional<int> rank = raise_bookings(id, now)) {
      const protocol::Run& run = ads::run_of(queue_.record(id), *rank);
      RunId& youngest = youngest_without_room[run.node()];
      youngest = std::max(youngest, RunId{run.state().run()});
    }
  }
  // One at a time, since what it leaves may do for the others.
  for (const auto& [node, run] : youngest_without_room) {
    if (being_cleared.contains(node)) continue;
    const auto [id, rank] = live_runs_.find(run).value();
    Change change{queue_.job(id), now};
    const std::int64_t most = scheduler_.most_memory_for(id, now);
    stop_for_growth(change, change.run(rank), more_memory_for({}, change.record(), change.run(rank), most),
                    most);
    apply(std::move(change));
  }
}

}  // namespace roost::controller
