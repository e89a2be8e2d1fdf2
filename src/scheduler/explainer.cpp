#include "scheduler/explainer.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "classad/effort.h"
#include "scheduler/cards.h"
#include "scheduler/forecast.h"
#include "scheduler/tenancy.h"
#include "text/strings.h"

namespace roost::scheduler {
namespace {

using protocol::Obstacle;

double shortfall(const Refusal& refusal) {
  return refusal.wanted > 0 ? 1 - static_cast<double>(refusal.available) / static_cast<double>(refusal.wanted)
                            : 1;
}

/// In the refusal's own terms.
double amount_held(const Seat& seat, const Refusal& refusal, const Site& site) {
  if (refusal.resource != gpus || seat.booked.cards.empty())
    return static_cast<double>(seat.booked.amounts[refusal.resource]);
  double held = 0;
  for (const auto& [card, part] : seat.booked.cards) {
    const std::int64_t mib = site.node_of(seat.slot.value()).cards[card].description.memory_mib();
    held += static_cast<double>(part * (refusal.unit == Refusal::mib_of_a_card ? mib : 1)) / whole_card;
  }
  return refusal.unit == Refusal::mib_of_a_card ? std::round(held) : held;
}

/// Names the first clause that is not true. One that asks for a resource which no node has is put as a lack
/// of that.
void blame_clause(const Needs& needs, const Offer& offer, Obstacle& obstacle) {
  constexpr std::string_view prefix = "Request";
  const classad::Allowance allowance{steps_per_question};
  const classad::Ad slot = offer.ad(needs);
  const classad::Context context{&needs.ad, &slot, to_seconds(offer.now)};
  for (const classad::Expr& clause : classad::conjuncts(*needs.ad.find("Requirements"))) {
    if (classad::is_true(clause, context)) continue;
    obstacle.set_subject(classad::unparse(clause, classad::Syntax::old));
    for (const classad::Reference& reference : classad::references(clause).attributes) {
      if (!text::starts_with_ignoring_case(reference.name, prefix)) continue;
      const std::string resource = reference.name.substr(prefix.size());
      const std::int64_t wanted = requested(resource, context).value_or(0);
      if (wanted == 0 || offer.site.find_resource(resource)) continue;
      obstacle.set_kind(Obstacle::TOO_LITTLE);
      obstacle.set_subject(resource);
      obstacle.set_wanted(static_cast<double>(wanted));
    }
    return;
  }
}

/// Tells of what the first machine with cores has too little of, if that is why it refuses the job.
void blame_size(const Needs& needs, const Site& pool, Time now, protocol::Explanation& why) {
  for (std::size_t slot = 0; slot < pool.slots().size(); ++slot) {
    if (pool.slots()[slot].total[cpus] == 0 || pool.slots()[slot].node >= pool.lab_nodes()) continue;
    const auto refusal = match(needs, Offer::idle(pool, slot, now));
    if (!refusal || refusal->kind != Obstacle::TOO_LITTLE || refusal->unit != Refusal::of_the_resource)
      continue;
    why.set_node(pool.node_of(slot).description.name());
    why.mutable_obstacle()->set_subject(pool.resources()[refusal->resource]);
    why.mutable_obstacle()->set_wanted(static_cast<double>(refusal->wanted));
    why.mutable_obstacle()->set_available(static_cast<double>(refusal->available));
    return;
  }
}

}  // namespace

std::optional<protocol::Explanation> Scheduler::explain(JobId job, bool in_full, Time now) const {
  const auto group = line_.group_of(job);
  if (!group) return std::nullopt;
  return Explainer{*this, line_[*group], job, now}.explain(in_full);
}

protocol::Explanation Scheduler::explain_newcomer(Origin origin, const classad::Ad& job, Time now) {
  Group group{std::make_shared<Needs>(
      informed_needs(std::move(origin), job, scheduler::attributes_read(job, *site_), now))};
  group.account = accounts_.of(group.needs->origin.owner, group.needs->is_nice);
  return Explainer{*this, group, {}, now}.explain(false);
}

bool Scheduler::has_node_left_for(Origin origin, const classad::Ad& job, Time now) const {
  const Site& pool = site_->whole_pool();
  const Needs needs = read_needs(std::move(origin), job, scheduler::attributes_read(job, pool), pool, now);
  return scheduler::could_ever_run(needs, pool, now);
}

Explainer::Explainer(const Scheduler& scheduler, const Group& group, JobId job, Time now)
    : scheduler_{scheduler},
      site_{scheduler.site()},
      group_{group},
      needs_{*group.needs},
      job_{job},
      now_{now} {}

protocol::Explanation Explainer::explain(bool in_full) {
  found_.set_set(job_.set);
  found_.set_proc(job_.proc);
  found_.set_never(has_nodes() && !scheduler_.could_ever_run(group_, now_));
  found_.set_has_reservation(scheduler_.reservation_ && scheduler_.reservation_->terms().job == job_);
  const bool has_no_slot =
      !needs_.is_slotless && (needs_.is_gang() ? explain_gang(in_full) : explain_slots(in_full));
  if (has_no_slot && found_.obstacle().kind() == Obstacle::GPU_TROUBLE && !needs_.flaw) found_.clear_never();
  // What lasts is told first, and then what holds everywhere.
  const bool slots_never_will = has_no_slot && found_.never() && !fits_idle_pool(needs_, site_, now_);
  const bool is_pool_wide = (needs_.flaw || !slots_never_will) && explain_pool_wide();
  if (!is_pool_wide && !has_no_slot) found_.clear_never();
  if (is_pool_wide && found_.never()) found_.clear_tallies();
  explain_prospects();
  if (found_.obstacle().kind() == Obstacle::NONE) return std::move(found_);
  const bool awaits_node = explain_resting_nodes(in_full);
  if (!in_full) return std::move(found_);

  find_remedy();
  if (!found_.never() && !awaits_node) Forecast{scheduler_, {&job_, 1}, now_}.starts[job_].add_to(found_);
  return std::move(found_);
}

bool Explainer::has_nodes() const {
  return site_.lab_nodes() > 0 ||
         std::ranges::any_of(std::views::iota(std::size_t{0}, site_.slots().size()),
                             [&](std::size_t slot) { return is_open_to(needs_, site_, slot); });
}

bool Explainer::explain_pool_wide() {
  const auto too_much = std::ranges::find_if(
      needs_.claims, [](const Claim& claim) { return claim.amount > claim.cap.limit(); });
  const Claim* cap = too_much != needs_.claims.end() ? &*too_much : scheduler_.exceeded_cap(group_, job_);
  // That others wait for the cap too is beside the point while no slot would have the job.
  if (cap != nullptr && found_.has_obstacle() &&
      cap->amount <= cap->cap.limit() - scheduler_.ledger_.claimed(cap->key))
    cap = nullptr;
  if (!needs_.flaw && has_nodes() && !(needs_.not_before > now_) && cap == nullptr) return false;
  found_.clear_obstacle();
  found_.clear_node();
  found_.clear_rival();
  found_.clear_holders();
  if (needs_.flaw) {
    *found_.mutable_obstacle() = *needs_.flaw;
  } else if (!has_nodes()) {
    found_.mutable_obstacle()->set_kind(Obstacle::NO_NODES);
  } else if (needs_.not_before > now_ && too_much == needs_.claims.end()) {
    found_.mutable_obstacle()->set_kind(Obstacle::DEFERRED);
    found_.set_expected_start(to_millis(*needs_.not_before));
  } else {
    explain_cap(*cap);
  }
  return true;
}

void Explainer::explain_cap(const Claim& claim) {
  Obstacle& obstacle = *found_.mutable_obstacle();
  obstacle.set_kind(Obstacle::CAP);
  *obstacle.mutable_cap() = claim.cap;
  obstacle.set_wanted(claim.amount);
  obstacle.set_available(std::max(std::round(scheduler_.room_under(claim, job_) * 1e6) / 1e6, 0.0));
  if (claim.amount <= claim.cap.limit() - scheduler_.ledger_.claimed(claim.key)) {
    const auto awaited = scheduler_.awaited_caps_.find(claim.key);
    const bool is_awaited = awaited != scheduler_.awaited_caps_.end() && awaited->second != job_;
    name_rival(is_awaited ? awaited->second : scheduler_.reservation_->terms().job);
  }
  list_holders([&](const Run& run) {
    const auto same = std::ranges::find(run.needs->claims, claim.key, &Claim::key);
    return same == run.needs->claims.end() ? 0 : same->amount;
  });
}

/// Returns whether the job can run only once some of them are back.
bool Explainer::explain_resting_nodes(bool in_full) {
  const bool has_nowhere = found_.never() || !has_nodes();
  if (site_.circumstances().hindrances.empty() || needs_.is_slotless || !(in_full || has_nowhere))
    return false;
  const Site& pool = site_.whole_pool();
  const Needs needs = read_needs(needs_.origin, needs_.ad, attributes_read(needs_.ad, pool), pool, now_);
  if (!could_ever_run(needs, pool, now_)) {
    // That a controller runs no jobs is beside the point.
    const Obstacle& nearest = found_.obstacle();
    if (nearest.kind() == Obstacle::TOO_LITTLE && nearest.subject() == "Cpus" && nearest.available() == 0)
      blame_size(needs, pool, now_, found_);
    return false;
  }
  bool is_named = false;
  for (const auto& [name, hindrance] : site_.circumstances().hindrances) {
    const auto node = pool.find_node(name);
    if (!node || !Seating::idle(pool, *node, now_).first_fit(needs)) continue;
    if (*node >= pool.lab_nodes() && !site_.is_away(name)) continue;  // It is being given back.
    if (has_nowhere && !std::exchange(is_named, true)) {
      *found_.mutable_obstacle() = hindrance;
      found_.set_node(name);
      found_.clear_never();
    }
    if (!in_full) break;
    // With no other node, the obstacle says all.
    if (pool.nodes().size() > 1) tally(hindrance, name);
  }
  return is_named;
}

/// With a driver that has never worked, there is no telling what cards the node has.
bool Explainer::is_waiting_for_driver(std::size_t slot) const {
  return needs_.request[gpus] > 0 && site_.node_of(slot).cards.empty() &&
         !scheduler_.ledger_.node(site_.slots()[slot].node).outside.gpu_trouble.empty();
}

/// That a slot is busy does not matter if it would refuse the job anyway.
std::optional<Refusal> Explainer::deepest_refusal(std::size_t slot) const {
  if (site_.tenancy_of(slot) != nullptr) return refusal_of_allocation(slot);
  const auto now = scheduler_.refusal_on(group_, job_, slot, now_);
  if (!now) return std::nullopt;
  if (is_waiting_for_driver(slot)) return Refusal{Obstacle::GPU_TROUBLE, gpus};
  Offer idle = Offer::idle(site_, slot, now_);
  if (const auto ever = match(needs_, idle)) return ever;
  if (scheduler_.is_at_machine_cap(needs_, slot))
    return Refusal{Obstacle::JOBS_PER_MACHINE, 0, 1, *needs_.per_machine};
  // Nor if outsiders would keep it out after every job had ended.
  idle.outside = &scheduler_.ledger_.node(site_.slots()[slot].node).outside;
  idle.is_in_the_future = true;
  if (const auto lasting = match(needs_, idle)) return lasting;
  if (now->kind != Obstacle::IN_USE || needs_.request_varies) return now;
  // Of several that are short, tell of the one that lacks most, and of a GPU before a core.
  Refusal scarcest = *now;
  const Amounts& free = scheduler_.ledger_.slot(slot).free;
  for (std::size_t resource = now->resource + 1; resource < free.size(); ++resource) {
    if (resource == gpus && needs_.card_wish.shares()) continue;
    const Refusal other{Obstacle::IN_USE, resource, needs_.request[resource], free[resource]};
    const bool is_tie_for_units = resource >= gpus && shortfall(other) == shortfall(scarcest);
    if (other.wanted > other.available && (shortfall(other) > shortfall(scarcest) || is_tie_for_units))
      scarcest = other;
  }
  return scarcest;
}

bool Explainer::note_miss(std::size_t slot) {
  const auto refusal = deepest_refusal(slot);
  if (refusal) misses_.push_back({slot, *refusal, shortfall(*refusal)});
  return refusal.has_value();
}

void Explainer::sort_misses() {
  const auto distance = [&](const Miss& miss) {
    const bool is_own = found_.has_reservation() && scheduler_.reservation_->covers(miss.slot);
    const bool runs_nothing = site_.slots()[miss.slot].total[cpus] == 0;
    return std::tuple{!is_own, runs_nothing, match(needs_, Offer::idle(site_, miss.slot, now_)).has_value(),
                      miss.refusal.kind, miss.shortfall};
  };
  std::vector<std::pair<decltype(distance(misses_.front())), Miss>> ordered;
  ordered.reserve(misses_.size());
  for (const Miss& miss : misses_) ordered.emplace_back(distance(miss), miss);
  std::ranges::stable_sort(ordered, {}, [](const auto& entry) { return entry.first; });
  std::ranges::transform(ordered, misses_.begin(), [](const auto& entry) { return entry.second; });
}

/// Returns whether every slot refuses.
bool Explainer::explain_slots(bool in_full) {
  for (std::size_t slot = 0; slot < site_.slots().size(); ++slot) {
    if (is_open_to(needs_, site_, slot) && !note_miss(slot)) return false;
  }
  if (misses_.empty()) return false;
  sort_misses();

  const Miss& nearest = misses_.front();
  const std::size_t node = site_.slots()[nearest.slot].node;
  *found_.mutable_obstacle() = describe(nearest);
  found_.set_node(site_.nodes()[node].description.name());
  if (nearest.refusal.kind == Obstacle::RESERVED) name_rival(scheduler_.reservation_->terms().job);
  if (nearest.refusal.kind == Obstacle::OUTSIDE_USE && nearest.refusal.resource == cpus &&
      !group_.waiting.empty() && !needs_.has_outwaited_outsiders) {
    found_.set_outsiders_ignored_at(to_millis(scheduler_.outsiders_ignored_at(group_)));
  }
  if (!in_full) return true;

  const Obstacle::Kind kind = nearest.refusal.kind;
  list_holders([&](const Run& run) {
    double held = 0;
    for (const Seat& seat : run.seats) {
      if (!seat.slot || site_.slots()[*seat.slot].node != node) continue;
      if (kind == Obstacle::JOBS_PER_MACHINE && run.job.set == job_.set) ++held;
      if ((kind == Obstacle::IN_USE && seat.slot == nearest.slot) || kind == Obstacle::KEPT_FOR_GPUS)
        held += amount_held(seat, nearest.refusal, site_);
    }
    return held;
  });
  tally_misses();
  return true;
}

/// Each node counts for its nearest.
void Explainer::tally_misses() {
  std::set<std::size_t> counted;
  for (const Miss& miss : misses_) {
    if (!site_.is_prospect(miss.slot) && counted.insert(site_.slots()[miss.slot].node).second)
      tally(describe(miss), site_.node_of(miss.slot).description.name());
  }
}

void Explainer::tally(const Obstacle& obstacle, const std::string& node) {
  const auto same = std::ranges::find_if(*found_.mutable_tallies(), [&](const auto& other) {
    return other.obstacle().kind() == obstacle.kind() &&
           (other.obstacle().subject() == obstacle.subject() || obstacle.kind() == Obstacle::NODE_AWAY);
  });
  auto& entry = same == found_.mutable_tallies()->end() ? *found_.add_tallies() : *same;
  if (entry.nodes() == 0) {
    *entry.mutable_obstacle() = obstacle;
    entry.set_example(node);
  }
  entry.set_nodes(entry.nodes() + 1);
}

Obstacle Explainer::describe(const Miss& miss) const {
  const Refusal& refusal = miss.refusal;
  Obstacle obstacle;
  obstacle.set_kind(refusal.kind);
  const double one = refusal.unit == Refusal::part_of_a_card ? whole_card : 1;
  obstacle.set_wanted(static_cast<double>(refusal.wanted) / one);
  obstacle.set_available(static_cast<double>(refusal.available) / one);
  if (refusal.unit == Refusal::mib_of_a_card) {
    obstacle.set_subject(std::string{memory_per_gpu});
  } else if (refusal.kind == Obstacle::UNFIT_CARDS) {
    const classad::Allowance allowance{steps_per_question};
    obstacle.set_subject(unmet_demand(needs_, Offer::idle(site_, miss.slot, now_)));
  } else if (refusal.kind == Obstacle::GPU_TROUBLE) {
    obstacle.set_subject(scheduler_.ledger_.node(site_.slots()[miss.slot].node).outside.gpu_trouble);
  } else if (refusal.kind == Obstacle::REQUIREMENTS) {
    const Offer idle = Offer::idle(site_, miss.slot, now_);
    blame_clause(needs_, match(needs_, idle) ? idle : scheduler_.offer(miss.slot, now_), obstacle);
  } else if (refusal.kind == Obstacle::TROUBLE) {
    obstacle.set_subject("the job has failed to start there");
  } else if (refusal.kind == Obstacle::OUTSIDE_QUEUE) {
    obstacle.set_subject(needs_.queue->description.name());
  } else if (refusal.kind == Obstacle::OUT_OF_TIME) {
    obstacle.set_subject("Time");
  } else if (refusal.kind == Obstacle::ALLOCATION) {
    obstacle.set_subject(site_.tenancy_of(miss.slot)->outlet());
  } else if (refusal.kind == Obstacle::GANG) {
    obstacle.set_subject(needs_.gang.is_spread ? "nodes" : "slots");
  } else if (refusal.kind != Obstacle::START && refusal.kind != Obstacle::RESERVED &&
             refusal.kind != Obstacle::JOBS_PER_MACHINE) {
    obstacle.set_subject(site_.resources()[refusal.resource]);
  }
  return obstacle;
}

void Explainer::name_rival(JobId rival) {
  auto& named = *found_.mutable_rival();
  named.set_set(rival.set);
  named.set_proc(rival.proc);
  if (const auto group = scheduler_.line_.group_of(rival))
    named.set_owner(scheduler_.line_[*group].needs->origin.owner);
  const auto& reservation = scheduler_.reservation_;
  if (reservation && reservation->terms().job == rival) named.set_start_by(to_millis(reservation->start()));
}

void Explainer::list_holders(const std::function<double(const Run&)>& amount_of) {
  std::map<std::string, std::pair<protocol::Explanation::Holder, double>> holders;
  for (const auto& [id, run] : scheduler_.ledger_.runs()) {
    const double amount = amount_of(run);
    if (amount <= 0) continue;
    auto& [holder, most] = holders[run.needs->origin.owner];
    holder.set_owner(run.needs->origin.owner);
    holder.set_amount(holder.amount() + amount);
    holder.set_jobs(holder.jobs() + 1);
    if (amount <= most) continue;
    most = amount;
    holder.set_set(id.set);
    holder.set_proc(id.proc);
  }
  for (const auto& [owner, entry] : holders) *found_.add_holders() = entry.first;
  std::stable_sort(found_.mutable_holders()->begin(), found_.mutable_holders()->end(),
                   [](const auto& a, const auto& b) { return a.amount() > b.amount(); });
}

}  // namespace roost::scheduler
