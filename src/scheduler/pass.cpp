// One pass: the reserved job first, then each other in its turn.
#include <algorithm>
#include <map>
#include <utility>

#include "classad/effort.h"
#include "scheduler/scheduler.h"
#include "scheduler/turns.h"

namespace roost::scheduler {
namespace {

using namespace std::chrono_literals;

/// How often requirements that read the clock are tried again.
constexpr Duration clock_interval = 10s;
constexpr Duration least_extension = 1s;
/// After a restart the nodes report one by one, and the reserved one may be the last.
constexpr Duration patience_with_a_node = 5min;
/// What a gang has gathered on its other nodes stands idle meanwhile, so that is kept only for as long as a
/// node takes to dial again.
constexpr Duration idleness_for_a_node = 20s;
constexpr std::uint64_t steps_per_turn = 10;

}  // namespace

std::vector<Placement> Scheduler::plan(Time now, const Restraints& restraints) {
  std::vector<Placement> placements;
  if (const auto due = next_pass(); !due || now < *due) return placements;
  // Time alone may have made room, unless this plan only goes on with the last.
  const bool has_time_come = look_again_at_the_end_ && *look_again_at_the_end_ <= now;
  const bool is_news =
      has_changed_ || has_time_come || !(rations_.has_put_off() || slotless_rations_.has_put_off());
  rations_.begin_plan(restraints, line_.lanes().size(), is_news);
  slotless_rations_.begin_plan(restraints, line_.slotless_lanes().size(), is_news);
  look_again_ = is_news ? std::nullopt : look_again_at_the_end_;
  // A start can make room for a job whose turn is past.
  for (bool goes_on = true; goes_on;) {
    const std::size_t before = placements.size();
    make_pass(now, placements);
    goes_on = std::exchange(has_changed_, false) && placements.size() > before;
    if (goes_on) rations_.note_room();
  }
  if (rations_.has_put_off() || slotless_rations_.has_put_off())
    look_again_at_the_end_ = std::exchange(look_again_, now);
  return placements;
}

void Scheduler::make_pass(Time now, std::vector<Placement>& placements) {
  awaited_caps_.clear();
  if (clock_check_ && *clock_check_ <= now) {
    clock_check_.reset();
    line_.for_each_group([](const Group& group) {
      if (group.needs->reads_clock) group.findings = {};
    });
  }
  revise_overruns(now);
  await_reserved_node(now, placements);
  honour_reservation(now, placements);
  if (std::exchange(has_changed_, false)) rations_.note_room();

  give_slotless_turns(now, placements);

  const bool may_backfill = site_->policy().order() != protocol::Policy::FCFS;
  const auto may_go_on = [&] { return !reservation_ || (may_backfill && ledger_.has_free_cpu()); };
  if (may_go_on() && line_.wants_slots()) {
    Turns turns{line_, accounts_, ledger_, rations_, is_fair(), !reservation_, now};
    while (const auto id = may_go_on() ? turns.next(!reservation_) : std::nullopt) {
      give_rationed_turn(*id, rations_, now, placements);
    }
  }
  look_again_ = sooner(look_again_, clock_check_);
}

/// They take nothing that a standing counts, so the turn is the user's who has fewest of them running.
void Scheduler::give_slotless_turns(Time now, std::vector<Placement>& placements) {
  std::map<std::pair<std::size_t, JobId>, std::pair<Turn, GroupId>> heads;
  const auto line_up = [&](AccountId account, std::optional<Turn> last) {
    if (const auto* next = slotless_rations_.next(line_, line_.slotless_lanes()[account], account, last))
      heads[{accounts_[account].running_without_slot, next->first.job}] = *next;
  };
  for (AccountId account = 0; account < line_.slotless_lanes().size(); ++account)
    line_up(account, std::nullopt);
  while (!heads.empty()) {
    const auto [turn, id] = heads.extract(heads.begin()).mapped();
    const AccountId account = line_[id].account;
    give_rationed_turn(id, slotless_rations_, now, placements);
    line_up(account, turn);
  }
}

void Scheduler::give_rationed_turn(GroupId id, Rations& rations, Time now,
                                   std::vector<Placement>& placements) {
  const AccountId account = line_[id].account;
  const std::uint64_t steps_per_start = line_[id].steps_per_start;
  const classad::Tally tally;
  classad::count_steps(steps_per_turn);
  const bool has_started = give_turn(id, line_[id].first().job, now, placements);
  if (!has_started) report_if_too_costly(line_[id]);
  rations.charge(account, tally.steps() + (has_started ? steps_per_start : 0));
}

void Scheduler::report_if_too_costly(const Group& group) {
  if (!group.needs->is_too_costly || std::exchange(group.findings.is_reported_too_costly, true)) return;
  for (const auto& [turn, jobs] : group.waiting)
    too_costly_.push_back({turn.job.set, turn.job.proc, turn.job.proc + jobs.count});
}

/// Returns whether the job started.
bool Scheduler::give_turn(GroupId id, JobId job, Time now, std::vector<Placement>& placements) {
  outwait_outsiders(id, now);
  const Group& group = line_[id];
  const Needs& needs = *group.needs;
  if (needs.flaw || needs.is_too_costly || site_->nodes().empty()) return false;
  if (needs.not_before > now) {
    look_again_ = sooner(look_again_, needs.not_before);
    return false;
  }
  if (needs.reads_clock && !clock_check_) clock_check_ = now + clock_interval;
  if (const Claim* cap = exceeded_cap(group, job)) {
    if (could_ever_run(group, now)) awaited_caps_.try_emplace(cap->key, job);
    return false;
  }
  Choice choice = choose(group, job, now);
  if (!choice.seats.empty()) {
    start(id, job, std::move(choice.seats), now, placements);
    return true;
  }
  // When a run outlasts its estimate, there is more time before the reserved job can start.
  if (choice.was_kept_out()) look_again_ = sooner(look_again_, reservation_->next_ending());
  if (!reservation_ && !needs.is_nice && could_run_in_lab(group, now)) reserve(group, job, now);
  return false;
}

void Scheduler::start(GroupId id, JobId job, std::vector<Seat> seats, Time now,
                      std::vector<Placement>& placements) {
  const Group& group = line_[id];
  ledger_.pick_units(seats);
  Placement& placement = placements.emplace_back(Placement{job, seats.front().slot});
  bool is_near_reservation = false;
  for (const Seat& seat : seats) {
    if (!seat.slot) continue;
    if (&seat != &seats.front()) placement.mates.push_back(*seat.slot);
    has_changed_ |= seat.booked.amounts[gpus] > 0 && site_->policy().cores_kept_per_gpu() > 0;
    is_near_reservation |= reservation_ && reservation_->place_on(site_->slots()[*seat.slot].node) != nullptr;
  }
  Run run{job, group.needs, group.account, std::move(seats), now};
  run.has_overflowed = placement.slot && site_->tenancy_of(*placement.slot) != nullptr;
  book(std::move(run), now);
  line_.start(id, job, now);

  if (reservation_ && reservation_->terms().job == job) {
    drop_reservation();
  } else if (is_near_reservation) {
    update_reservation(now);
  }
}

void Scheduler::honour_reservation(Time now, std::vector<Placement>& placements) {
  if (!reservation_) return;
  const JobId job = reservation_->terms().job;
  const auto id = line_.group_of(job);
  if (!id) return drop_reservation();
  const Group& group = line_[*id];
  outwait_outsiders(*id, now);
  reservation_->renew(group.needs);  // The job may have been edited.
  const bool still_qualifies = !group.needs->is_nice && !group.needs->is_slotless &&
                               !group.needs->is_too_costly && !(group.needs->not_before > now) &&
                               (unplaced_reservation_ || could_run_in_lab(group, now)) &&
                               exceeded_cap(group, job) == nullptr;
  if (!still_qualifies || is_superseded(group, now)) return drop_reservation();
  if (give_turn(*id, job, now, placements)) return;
  const bool is_resized = !unplaced_reservation_ && reservation_->ranks() != group.needs->gang.size;
  is_resized ? drop_reservation() : update_reservation(now);
  if (!reservation_) return reserve(group, job, now);  // That slot will no longer do, but another may.
  if (unplaced_reservation_) return;
  if (const std::vector<Place> earlier = reservation_->gather(*site_, ledger_, now); !earlier.empty()) {
    reopen(earlier);
    update_reservation(now);
  }
}

/// The job goes first meanwhile. If a slot is not coming back, it has the first claim on others.
void Scheduler::await_reserved_node(Time now, std::vector<Placement>& placements) {
  if (!unplaced_reservation_ || site_->lab_nodes() == 0) return;
  if (!node_awaited_since_) node_awaited_since_ = now;
  const JobId job = reserved_job().value();
  const auto id = line_.group_of(job);
  if (!id || line_[*id].needs->is_nice) return unplaced_reservation_.reset();
  const auto holds_for_all = [&](const auto& is_true) {
    const auto of_mate = [&](const auto& mate) { return is_true(mate.node()); };
    return is_true(unplaced_reservation_->node()) &&
           std::ranges::all_of(unplaced_reservation_->mates(), of_mate);
  };
  const auto is_here = [&](const std::string& node) { return site_->find_node(node).has_value(); };
  const auto may_be_back_soon = [&](const std::string& node) {
    return is_here(node) || site_->is_away(node);
  };
  const Time gives_up = *node_awaited_since_ + patience_with_a_node,
             lets_go = *node_awaited_since_ + idleness_for_a_node;
  const bool is_over = now >= gives_up || holds_for_all(is_here);
  if (reservation_ && (is_over || now >= lets_go || !holds_for_all(may_be_back_soon))) drop_reservation();
  if (is_over) unplaced_reservation_.reset();
  if (give_turn(*id, job, now, placements)) unplaced_reservation_.reset();
  if (unplaced_reservation_) look_again_ = sooner(look_again_, reservation_ ? lets_go : gives_up);
}

/// An owner can put a job ahead of their reserved one, if that has gathered nothing and is not the larger.
/// Otherwise priorities would not work in a full queue, where some job always has the reservation.
bool Scheduler::is_superseded(const Group& group, Time now) const {
  const Reservation::Terms& terms = reservation_->terms();
  const std::int64_t priority = line_.turn_of(terms.job).priority;
  const classad::Tally tally;
  for (const auto& [turn, id] : line_.lanes()[group.account].groups) {
    if (turn.priority <= priority || tally.steps() > steps_per_search) break;
    const Group& rival = line_[id];
    if (rival.needs->size < group.needs->size || rival.needs->not_before > now ||
        !could_run_in_lab(rival, now) || exceeded_cap(rival, terms.job) != nullptr) {
      continue;
    }
    const auto has_nothing = [&](std::size_t slot) {
      const auto lack = match_amounts(*group.needs, offer(slot, now));
      return lack && lack->available == 0;
    };
    return std::ranges::all_of(
        terms.places, [&](const Place& place) { return std::ranges::all_of(place.slots, has_nothing); });
  }
  return false;
}

void Scheduler::reserve(const Group& group, JobId job, Time now) {
  if (unplaced_reservation_) return;
  std::vector<Place> places = soonest_places(*group.needs, *site_, ledger_, now);
  if (places.empty()) return;
  reservation_.emplace(Reservation::Terms{job, group.needs, std::move(places), now, now});
  update_reservation(now);
}

void Scheduler::update_reservation(Time now) {
  const Time overdue_at = is_fair() ? line_.waits_since(reservation_->terms().job) + patience : Time{};
  if (!reservation_->update(*site_, ledger_, overdue_at, now)) drop_reservation();
}

void Scheduler::drop_reservation() {
  reopen(reservation_->terms().places);
  reservation_.reset();
  has_changed_ = true;
}

/// Those that were kept out of them must look again.
void Scheduler::reopen(std::span<const Place> places) {
  for (const Place& place : places) {
    for (const std::size_t slot : place.slots) ledger_.touch(slot);
  }
}

/// A run that outlasts its estimate is taken to be half done, and its siblings to be as long.
void Scheduler::revise_overruns(Time now) {
  while (const Run* run = ledger_.overrun(now)) {
    const Duration elapsed = now - run->started;
    const bool is_being_stopped =
        run->needs->likeness.limit_ms() > 0 && elapsed >= Duration{run->needs->likeness.limit_ms()};
    if (is_fair() && !is_being_stopped) accounts_.note_run_time(*run, 2 * elapsed);
    const Duration overtime =
        is_being_stopped ? elapsed - Duration{run->needs->likeness.limit_ms()} : elapsed;
    ledger_.put_off(run->job, now + std::max(overtime, least_extension));
  }
}

}  // namespace roost::scheduler
