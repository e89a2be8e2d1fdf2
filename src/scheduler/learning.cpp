// What the scheduler makes of measurements: of its runs, and of the machines around them.
#include <algorithm>

#include "scheduler/scheduler.h"

namespace roost::scheduler {

void Scheduler::note_use(JobId job, protocol::Profile measured, Time now) {
  const auto found = ledger_.runs().find(job);
  if (found == ledger_.runs().end()) return;
  const Run& run = found->second;
  measured.set_program(run.needs->code_hash);
  measured.set_set(job.set);
  const bool is_news = accounts_.note_use(run.account, measured);
  if (!run.needs->has_stated_character && site_->nodes().size() > 1) {
    auto needs = std::make_shared<Needs>(*run.needs);
    needs->character = character_of(measured);
    ledger_.revise(job, std::move(needs));
  }
  if (!is_news || run.account >= line_.lanes().size()) return;
  const Line::Lane& lane = line_.lanes()[run.account];
  const bool learns_character = site_->nodes().size() > 1;
  if (lane.learners == 0 && !learns_character) return;

  const auto character = character_of(measured);
  for (const auto& [turn, id] : lane.groups) {
    const Needs& before = *line_[id].needs;
    if (before.code_hash != measured.program()) continue;
    // The first end of each set is news, so a sweep of separate submits comes here for every job.
    const bool may_change_character =
        learns_character && !before.has_stated_character &&
        (before.origin.set == job.set || !are_alike(before.character, character));
    if (!before.learns_memory && !may_change_character) continue;
    auto needs = std::make_shared<Needs>(before);
    if (!accounts_[run.account].profiles.inform(*needs, *site_, now)) continue;
    line_.revise(id, std::move(needs));
    has_changed_ = true;
  }
}

std::int64_t Scheduler::most_memory_for(JobId job, Time now) const {
  return scheduler::most_memory_for(*ledger_.runs().at(job).needs, *site_, now);
}

std::optional<std::int64_t> Scheduler::raise_memory(JobId job, std::int64_t needed_mib, Time now,
                                                    std::size_t rank) {
  const Run& present = ledger_.runs().at(job);
  const auto& [slot, booked, units] = present.seats.at(rank);
  if (!slot || !site_->slots()[*slot].description.is_partitionable()) return std::nullopt;
  const Ledger::Node& node = ledger_.node(site_->slots()[*slot].node);
  std::int64_t most = booked.amounts[memory] +
                      std::min(ledger_.slot(*slot).free[memory], node.free[memory] - node.outside.memory_mib);
  // Towards a cap, every rank counts as much as the largest.
  const std::int64_t largest = std::max(present.needs->request[memory], booked.amounts[memory]);
  for (const Claim& claim : present.needs->claims) {
    const auto room = static_cast<std::int64_t>(claim.cap.limit() - ledger_.claimed(claim.key));
    if (claim.cap.resource() == site_->resources()[memory])
      most = std::min(most, largest + room / present.needs->gang.size);
  }
  // With a quarter to spare if there is one, so that steady growth takes few steps.
  const std::int64_t raised = std::min({needed_mib + needed_mib / 4, most, most_memory_for(job, now)});
  if (raised < needed_mib) return std::nullopt;

  Run run = ledger_.release(job).value();
  accounts_.charge(run, -1, now);
  auto needs = std::make_shared<Needs>(*run.needs);
  request_memory(*needs, std::max(raised, largest), *site_);
  run.needs = std::move(needs);
  run.seats[rank].booked.amounts[memory] = raised;
  accounts_.charge(run, 1, now);
  ledger_.book(std::move(run));
  has_changed_ = true;
  return raised;
}

void Scheduler::note_outside(std::string_view node, Outside outside) {
  const auto at = site_->find_node(node);
  if (at && ledger_.set_outside(*at, std::move(outside)) && line_.wants_slots()) has_changed_ = true;
}

void Scheduler::outwait_outsiders(GroupId id, Time now) {
  const Group& group = line_[id];
  if (group.needs->has_outwaited_outsiders || !ledger_.has_outside_cpus()) return;
  if (const Time due = outsiders_ignored_at(group); due > now) {
    look_again_ = sooner(look_again_, due);
    return;
  }
  auto needs = std::make_shared<Needs>(*group.needs);
  needs->has_outwaited_outsiders = true;
  line_.revise(id, std::move(needs));
}

/// From the submit, and not from the set's last start, or each of its jobs would wait as long again.
Time Scheduler::outsiders_ignored_at(const Group& group) const {
  // One core more on a crowded machine harms nobody, and a queue that starts nothing seems broken.
  constexpr Duration for_one_core = std::chrono::seconds{30};
  const Duration grace = site_->outsider_grace();
  return group.waiting.begin()->second.since +
         (group.needs->request[cpus] > 1 ? grace : std::min(grace, for_one_core));
}

}  // namespace roost::scheduler
