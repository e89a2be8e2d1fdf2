#include "scheduler/scheduler.h"

#include <algorithm>
#include <cmath>

#include "ads/values.h"
#include "scheduler/cards.h"

namespace roost::scheduler {
namespace {

/// One that the node no longer has is left out, and only counted.
std::vector<CardPart> cards_of(const protocol::Run& run, const Site::Node& node) {
  const protocol::Resource* booked = ads::find_resource(run.booked(), "GPUs");
  std::vector<CardPart> cards;
  for (int at = 0; booked != nullptr && at < booked->ids_size(); ++at) {
    const auto card = node.find_card(booked->ids(at));
    if (!card) continue;
    CardWish wish{.part = std::llround(booked->part() * whole_card)};
    if (booked->ids_size() > 1 && at < run.gpus().shares_mib_size())
      wish = {.memory_mib = run.gpus().shares_mib(at)};
    cards.push_back({*card, std::min(part_of(wish, node.cards[*card].description), whole_card)});
  }
  return cards;
}

Seat seat_of(const protocol::Run& run, const Site& site) {
  Seat seat{.booked = {site.amounts(run.booked())}};
  if (const auto node = site.find_node(run.node()); node && run.slot() != 0) {
    // If a new layout has no such slot, the run still takes from its node.
    seat.slot = site.find_slot(*node, run.slot()).value_or(site.nodes()[*node].first_slot);
    seat.booked.cards = cards_of(run, site.nodes()[*node]);
  }
  for (const protocol::Resource& booked : run.booked()) {
    const auto resource = site.find_resource(booked.name());
    for (const std::string& unit : booked.ids()) {
      if (resource && resource != gpus) seat.units.emplace_back(*resource, unit);
    }
  }
  return seat;
}

}  // namespace

Scheduler::Scheduler(protocol::Policy policy, std::vector<protocol::Node> nodes,
                     const protocol::SchedulerMemory& remembered, Circumstances circumstances)
    : site_{std::make_shared<Site>(std::move(policy), std::move(nodes), std::move(circumstances))},
      ledger_{site_},
      accounts_{site_, remembered},
      node_awaited_since_{site_->circumstances().node_awaited_since} {
  if (remembered.reservation().set() != 0) restore_reservation(remembered.reservation());
}

/// It is stored as a slot for each rank. A gang's stand for their nodes.
void Scheduler::restore_reservation(const protocol::SchedulerMemory::Reservation& reserved) {
  std::map<std::size_t, Place> by_node;
  const auto restore = [&](const auto& stored) {
    const auto node = site_->find_node(stored.node());
    const auto slot = node ? site_->find_slot(*node, stored.slot()) : std::nullopt;
    if (!slot) {
      if (!unplaced_reservation_) unplaced_reservation_ = reserved;
      return;
    }
    const Slots slots = reserved.mates().empty() ? site_->only(*slot) : site_->slots_of(*node);
    ++by_node.try_emplace(*node, Place{slots, 0}).first->second.ranks;
  };
  restore(reserved);
  for (const auto& mate : reserved.mates()) restore(mate);
  if (by_node.empty()) return;
  Reservation::Terms terms{.job = {reserved.set(), reserved.proc()},
                           .since = from_millis(reserved.since()),
                           .promised = from_millis(reserved.promised())};
  for (const auto& [node, place] : by_node) terms.places.push_back(place);
  reservation_.emplace(std::move(terms));
}

ads::Dependencies Scheduler::attributes_read(const classad::Ad& job) const {
  ads::Dependencies read = scheduler::attributes_read(job, *site_);
  read.attributes.emplace_back("JobPrio");
  return read;
}

std::optional<JobId> Scheduler::reserved_job() const {
  if (unplaced_reservation_) return JobId{unplaced_reservation_->set(), unplaced_reservation_->proc()};
  return reservation_ ? std::optional{reservation_->terms().job} : std::nullopt;
}

Needs Scheduler::informed_needs(Origin origin, const classad::Ad& job, const ads::Dependencies& read,
                                Time now) {
  Needs needs = read_needs(std::move(origin), job, read, *site_, now);
  accounts_[accounts_.of(needs.origin.owner, needs.is_nice)].profiles.inform(needs, *site_, now);
  return needs;
}

bool Scheduler::add_waiting(const WaitingJobs& jobs, const classad::Ad& job, Time now) {
  const ads::Dependencies read = scheduler::attributes_read(job, *site_);
  Origin origin = jobs.origin;
  if (!is_fair()) origin = {.set = origin.set};  // The yardsticks know nothing of users or their history.
  const std::string key = signature(jobs.first, origin, job, read);
  std::optional<GroupId> id = line_.find(key);
  const bool is_too_costly = id && line_[*id].needs->is_too_costly;
  if (line_.remove(jobs.first, jobs.count)) {
    has_changed_ = true;
    id = line_.find(key);
  }
  if (is_too_costly) return false;
  if (!id) {
    auto needs = std::make_shared<const Needs>(informed_needs(std::move(origin), job, read, now));
    if (needs->is_too_costly) return false;
    const AccountId account = accounts_.of(needs->origin.owner, needs->is_nice);
    id = line_.open(key,
                    {.needs = std::move(needs), .account = account, .steps_per_start = jobs.steps_per_start});
  }
  line_.add(*id, {ads::integer_of(job, "JobPrio").value_or(0), jobs.first}, {jobs.count, jobs.since});
  has_changed_ = true;
  return true;
}

void Scheduler::remove_waiting(JobId first, std::uint32_t count) {
  has_changed_ |= line_.remove(first, count);
}

void Scheduler::add_running(JobId id, Origin origin, const classad::Ad& job, const protocol::Run& run,
                            Time now, const google::protobuf::RepeatedPtrField<protocol::Run>& mates) {
  Needs needs = informed_needs(std::move(origin), job, scheduler::attributes_read(job, *site_), now);
  Run known{.job = id,
            .account = accounts_.of(needs.origin.owner, needs.is_nice),
            .started = std::min(from_millis(run.started_at()), now),
            .has_overflowed = run.allocation() != 0};
  known.seats.push_back(seat_of(run, *site_));
  for (const protocol::Run& mate : mates) known.seats.push_back(seat_of(mate, *site_));
  // What the run has counts, whatever the job's expressions give now.
  const Amounts& booked = known.seats.front().booked.amounts;
  const bool is_slotless = run.slot() == 0;
  if (needs.is_slotless != is_slotless || (run.child() != 0 && needs.request != booked)) {
    if (needs.request[gpus] != booked[gpus]) needs.cards = static_cast<double>(booked[gpus]);
    needs.is_slotless = is_slotless;
    needs.request = booked;
    weigh(needs, *site_);
  }
  if (needs.gang.size != known.seats.size()) {
    needs.gang.size = known.seats.size();
    weigh(needs, *site_);
  }
  known.needs = std::make_shared<const Needs>(std::move(needs));
  const Time started = known.started;
  book(std::move(known), started);
  has_changed_ = true;
}

Estimate Scheduler::estimate(const Needs& needs, AccountId account) const {
  return accounts_[account].run_times.estimate(needs.likeness);
}

void Scheduler::book(Run run, Time now) {
  const Estimate expected = estimate(*run.needs, run.account);
  // Others are let in for as long as this run is thought to last, so a guess errs on the short side.
  const bool is_unknown = expected.is_guess && run.needs->likeness.limit_ms() == 0;
  run.ends_by = run.started + (is_unknown ? std::min<Duration>(expected.at_most, std::chrono::minutes{5})
                                          : expected.at_most);
  run.likely_time = expected.likely;
  accounts_.charge(run, 1, now);
  ledger_.book(std::move(run));
}

void Scheduler::note_limit(JobId id, const classad::Ad& job) {
  Run run = ledger_.release(id).value();
  auto needs = std::make_shared<Needs>(*run.needs);
  needs->likeness.set_limit_ms(time_limit_ms(job, needs->queue));
  run.ends_by = run.started + estimate(*needs, run.account).at_most;
  run.needs = std::move(needs);
  ledger_.book(std::move(run));
  has_changed_ = true;
}

Duration Scheduler::queue_time_limit(JobId job) const {
  const Site::Queue* queue = ledger_.runs().at(job).needs->queue;
  return Duration{queue == nullptr ? 0 : queue->description.time_limit_ms()};
}

void Scheduler::end(JobId job, Time now, bool ran_its_course) {
  const std::optional<Run> run = ledger_.release(job);
  if (!run) return;
  accounts_.charge(*run, -1, now);
  if (ran_its_course && is_fair()) accounts_.note_run_time(*run, now - run->started);
  has_changed_ = true;
}

ads::Resources Scheduler::booking_of(JobId job, std::size_t rank) const {
  const Seat& seat = ledger_.runs().at(job).seats.at(rank);
  ads::Resources booking;
  for (std::size_t resource = 0; resource < seat.booked.amounts.size(); ++resource) {
    if (seat.booked.amounts[resource] == 0) continue;
    protocol::Resource& booked = *booking.Add();
    booked.set_name(site_->resources()[resource]);
    booked.set_amount(seat.booked.amounts[resource]);
    for (const auto& [of, id] : seat.units) {
      if (of == resource) booked.add_ids(id);
    }
    if (resource != gpus) continue;
    for (const auto& [card, part] : seat.booked.cards) {
      booked.add_ids(site_->node_of(seat.slot.value()).cards[card].description.id());
      if (part < whole_card) booked.set_part(std::max(booked.part(), static_cast<double>(part) / whole_card));
    }
  }
  return booking;
}

std::vector<std::int64_t> Scheduler::card_shares_mib(JobId job, std::size_t rank) const {
  const Run& run = ledger_.runs().at(job);
  const Seat& seat = run.seats.at(rank);
  std::vector<std::int64_t> shares;
  if (std::ranges::all_of(seat.booked.cards, [](const CardPart& each) { return each.part == whole_card; }))
    return shares;
  for (const auto& [card, part] : seat.booked.cards) {
    const std::int64_t all = site_->node_of(seat.slot.value()).cards[card].description.memory_mib();
    shares.push_back(all == 0 ? 0 : std::max(part * all / whole_card, run.needs->card_wish.memory_mib));
  }
  return shares;
}

protocol::SchedulerMemory Scheduler::remember(Time now) const {
  protocol::SchedulerMemory remembered;
  for (AccountId id = 0; id < accounts_.size(); ++id)
    *remembered.add_accounts() = accounts_.describe(id, now);
  line_.for_each_group([&](const Group& group) {
    protocol::Account& account = *remembered.mutable_accounts(static_cast<int>(group.account));
    account.set_waiting(account.waiting() + group.size);
  });
  if (unplaced_reservation_) {
    *remembered.mutable_reservation() = *unplaced_reservation_;
  } else if (reservation_) {
    const Reservation::Terms& terms = reservation_->terms();
    auto& reserved = *remembered.mutable_reservation();
    reserved.set_set(terms.job.set);
    reserved.set_proc(terms.job.proc);
    for (const Place& place : terms.places) {
      const auto store = [&](auto& stored) {
        stored.set_node(site_->nodes()[place.slots.node].description.name());
        stored.set_slot(site_->slots()[place.slots.first].description.id());
      };
      for (std::size_t rank = 0; rank < place.ranks; ++rank)
        reserved.slot() == 0 ? store(reserved) : store(*reserved.add_mates());
    }
    reserved.set_since(to_millis(terms.since));
    reserved.set_promised(to_millis(terms.promised));
  }
  return remembered;
}

}  // namespace roost::scheduler
