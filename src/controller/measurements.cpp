// What the controller does about measurements: of the machines, and of what runs use.
#include <algorithm>
#include <map>
#include <set>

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
    const auto id = live_runs_.job_of(RunId{seen.run()});
    if (id && find_run(RunId{seen.run()})->node() != name) continue;
    if (auto found = id ? as_trespasser(seen, queue_.job(*id), queue_.owner_of(id->set)) : std::nullopt)
      node->trespassers.push_back(std::move(*found));
  }
  tell_scheduler_of_outside(name);
  if (is_repeated || node->description.cards().empty()) return;

  for (const RunId run : live_runs_.on(name)) {
    const JobId id = live_runs_.job_of(run).value();
    Change change{queue_.job(id), now};
    if (take_gpu_use(change, sighting, node->description)) {
      apply(std::move(change));
    } else {
      queue_.note_run(id, change.run());
    }
  }
}

void Controller::learn_from_end(const protocol::Stretch& job, Time now) {
  const protocol::Run& run = job.record().run();
  const RunState& state = run.state();
  const bool is_whole =
      state.interruption() == RunState::NONE && state.exit().has_code() && state.exit().code() == 0;
  // A program that fails at once has shown nothing, but one that was stopped for its size has.
  const bool has_told = state.exited_at() - state.executing_at() >= scheduler::telling_time.count() ||
                        state.interruption() == RunState::MEMORY_LIMIT ||
                        outgrown_.contains(protocol::first_job(job));
  if (state.executing_at() != 0 && (is_whole || has_told))
    learn_from(protocol::first_job(job), run, is_whole, now);
  outgrown_.erase(protocol::first_job(job));

  const protocol::Resource* cards = ads::find_resource(run.booked(), "GPUs");
  Nodes::Known* node = nodes_.find(run.node());
  if (cards == nullptr || node == nullptr) return;
  for (const std::string& card : cards->ids()) node->cards_left_at[card] = state.ended_at();
  tell_scheduler_of_outside(run.node());
}

void Controller::learn_from(JobId id, const protocol::Run& run, bool is_whole, Time now) {
  protocol::Profile measured = scheduler::measure(run.state(), ads::amount_of(run.booked(), "Cpus"), now);
  measured.set_is_settled(is_whole);
  scheduler_.note_use(id, std::move(measured), now);
}

/// Jobs may run for days, and their siblings should not wait for an end to learn from.
void Controller::learn_from_long_runs(Time now) {
  lesson_due_.reset();
  for (const JobId id : live_runs_.jobs()) {
    const protocol::Run run = queue_.job(id).record().run();
    const bool is_executing = run.state().stage() == RunState::EXECUTING;
    const Time told_at =
        (is_executing ? from_millis(run.state().executing_at()) : now) + scheduler::telling_time;
    if (told_at <= now) learn_from(id, run, false, now);
    // Not for each in its turn, since every look goes through them all.
    const Time soonest = now + scheduler::telling_time / 6;
    lesson_due_ =
        sooner(lesson_due_, told_at <= now ? now + scheduler::telling_time : std::max(told_at, soonest));
  }
}

/// Comes before each pass, so that room which has come free goes to jobs that already use it.
void Controller::make_room_for_outgrown(Time now) {
  std::map<std::string, Change> youngest_without_room;
  std::set<std::string> being_cleared;
  for (const JobId id : std::set{outgrown_}) {
    Change change{queue_.job(id), now};
    const protocol::Run& run = change.run();
    if (run.has_stop_order()) {
      being_cleared.insert(run.node());
    } else if (!has_outgrown_booking(run) || !scheduler_.site().find_node(run.node())) {
      continue;  // On a drained node, nothing else wants the memory.
    } else if (const auto raised = scheduler_.raise_memory(id, peak_memory_mib(run), now)) {
      note_raise(change, *raised);
      outgrown_.erase(id);
      apply(std::move(change));
    } else {
      const auto [entry, is_first] = youngest_without_room.try_emplace(run.node(), change);
      if (run.state().run() > entry->second.run().state().run()) entry->second = change;
    }
  }
  // One at a time, since what it leaves may do for the others.
  for (auto& [node, change] : youngest_without_room) {
    if (being_cleared.contains(node)) continue;
    const JobId id = protocol::first_job(change.jobs);
    const std::int64_t most = scheduler_.most_memory_for(id, now);
    stop_for_growth(change, more_memory_for({}, change.record(), most), most);
    apply(std::move(change));
  }
}

}  // namespace roost::controller
