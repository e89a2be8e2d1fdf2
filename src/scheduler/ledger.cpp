#include "scheduler/ledger.h"

#include <algorithm>
#include <functional>

namespace roost::scheduler {
namespace {

/// Claims may be fractions, whose sums leave crumbs.
constexpr double crumb = 1e-9;

}  // namespace

Ledger::Ledger(std::shared_ptr<const Site> site) : site_{std::move(site)} {
  const Amounts nothing(site_->resources().size());
  for (const Site::Node& node : site_->nodes())
    nodes_.push_back({node.total, std::vector<Part>(node.cards.size())});
  for (const Site::Slot& slot : site_->slots()) slots_.push_back({nothing, slot.total});
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) update_free(slot);
}

void Ledger::book(Run run) {
  expect_end(run);
  count(run, 1);
  const JobId job = run.job;
  runs_.emplace(job, std::move(run));
}

std::optional<Run> Ledger::release(JobId job) {
  auto entry = runs_.extract(job);
  if (!entry) return std::nullopt;
  forget_end(entry.mapped());
  count(entry.mapped(), -1);
  return std::move(entry.mapped());
}

const Run* Ledger::overrun(Time now) const {
  return !endings_.empty() && endings_.begin()->first <= now ? &runs_.at(endings_.begin()->second) : nullptr;
}

void Ledger::put_off(JobId job, Time ends_by) {
  Run& run = runs_.at(job);
  forget_end(run);
  run.ends_by = ends_by;
  expect_end(run);
  for (const Seat& seat : run.seats) {
    if (seat.slot) touch_node(site_->slots()[*seat.slot].node);
  }
}

void Ledger::revise(JobId job, std::shared_ptr<const Needs> needs) {
  Run& run = runs_.at(job);
  count(run, -1);
  run.needs = std::move(needs);
  count(run, 1);
}

bool Ledger::set_outside(std::size_t node, Outside outside) {
  if (nodes_[node].outside == outside) return false;
  outside_cpus_ += outside.cpus - nodes_[node].outside.cpus;
  nodes_[node].outside = std::move(outside);
  touch_node(node);
  return true;
}

void Ledger::expect_end(const Run& run) {
  for (std::uint32_t rank = 0; rank < run.seats.size(); ++rank) {
    const auto& [slot, booked, units] = run.seats[rank];
    if (!slot) continue;
    Ending ending{run.ends_by, run.job,
                  rank,        static_cast<std::uint32_t>(*slot),
                  run.started, run.started + run.likely_time};
    const Amounts& amounts = booked.amounts;
    if (std::ranges::all_of(std::span{amounts}.subspan(gpus), std::logical_not{}))
      ending.plain_booking = {amounts[cpus], amounts[memory], amounts[disk]};
    std::vector<Ending>& own = slots_[*slot].endings;
    own.insert(std::ranges::upper_bound(own, ending.order(), {}, &Ending::order), ending);
  }
  if (run.has_slot()) endings_.emplace(run.ends_by, run.job);
}

void Ledger::forget_end(const Run& run) {
  if (endings_.erase({run.ends_by, run.job}) == 0) return;
  for (std::uint32_t rank = 0; rank < run.seats.size(); ++rank) {
    const std::optional<std::size_t> slot = run.seats[rank].slot;
    if (!slot) continue;
    std::vector<Ending>& own = slots_[*slot].endings;
    own.erase(std::ranges::lower_bound(own, std::tuple{run.ends_by, run.job, rank}, {}, &Ending::order));
  }
}

void Ledger::count(const Run& run, int sign) {
  for (const Claim& claim : run.needs->claims) {
    const double claimed = claimed_[claim.key] += sign * claim.amount;
    if (claimed < crumb) claimed_.erase(claim.key);
  }
  if (!run.has_slot()) return;
  if (!run.has_overflowed) {
    const std::size_t of_this_size = runs_by_size_[run.needs->size] += sign;
    if (of_this_size == 0) runs_by_size_.erase(run.needs->size);
  }
  for (const Seat& seat : run.seats) count(seat, *run.needs, sign);
}

void Ledger::count(const Seat& seat, const Needs& needs, int sign) {
  if (!seat.slot) return;
  const std::size_t at = site_->slots()[*seat.slot].node;
  Node& node = nodes_[at];
  Room::take(seat.booked, sign, slots_[*seat.slot].unbooked, node.free, node.cards);
  for (const auto& unit : seat.units) {
    if (sign > 0) node.held_units.insert(unit);
    if (sign < 0) node.held_units.erase(unit);
  }
  if (const auto& character = needs.character) {
    for (std::size_t axis = 0; axis < character->size(); ++axis)
      node.character_sum.at(axis) += sign * character->at(axis);
    node.characters += sign;
    if (node.characters == 0) node.character_sum = {};
  }
  for (const std::size_t slot : site_->slots_of(at)) update_free(slot);
}

/// After a change of layout, runs may hold what is now another slot's. So the node has a say too.
void Ledger::update_free(std::size_t slot) {
  const Site::Slot& layout = site_->slots()[slot];
  const Node& node = nodes_[layout.node];
  Slot& state = slots_[slot];
  open_slots_.erase({state.free[cpus], slot});
  for (std::size_t resource = 0; resource < state.free.size(); ++resource) {
    state.free[resource] = std::max<std::int64_t>(std::min(state.unbooked[resource], node.free[resource]), 0);
  }
  for (const protocol::Resource& named : layout.description.resources()) {
    if (named.ids().empty() || node.held_units.empty()) continue;
    const std::size_t resource = site_->find_resource(named.name()).value();
    const auto is_free = [&](const std::string& id) { return !node.held_units.contains({resource, id}); };
    state.free[resource] =
        std::clamp<std::int64_t>(node.free[resource], 0, std::ranges::count_if(named.ids(), is_free));
  }
  if (!layout.cards.empty()) {
    const auto is_free = [&](std::size_t card) { return node.cards[card] == 0; };
    state.free[gpus] =
        std::clamp<std::int64_t>(node.free[gpus], 0, std::ranges::count_if(layout.cards, is_free));
  }
  const bool is_taken = !layout.description.is_partitionable() && state.free != layout.total;
  if (is_taken || site_->is_prospect(slot)) std::ranges::fill(state.free, 0);
  if (state.free[cpus] > 0) open_slots_.emplace(state.free[cpus], slot);
  touch(slot);
}

void Ledger::pick_units(std::span<Seat> seats) const {
  std::set<std::tuple<std::size_t, std::size_t, std::string_view>> picked;
  for (auto& [slot, booked, units] : seats) {
    if (!slot) continue;
    const Site::Slot& layout = site_->slots()[*slot];
    for (const protocol::Resource& named : layout.description.resources()) {
      if (named.ids().empty()) continue;
      const std::size_t resource = site_->find_resource(named.name()).value();
      std::int64_t left = resource == gpus ? 0 : booked.amounts[resource];
      for (const std::string& id : named.ids()) {
        if (left == 0 || nodes_[layout.node].held_units.contains({resource, id})) continue;
        if (!picked.emplace(layout.node, resource, id).second) continue;
        units.emplace_back(resource, id);
        --left;
      }
    }
  }
}

double Ledger::claimed(const std::string& key) const {
  const auto found = claimed_.find(key);
  return found == claimed_.end() ? 0 : found->second - crumb;
}

std::int64_t Ledger::seats_on_node(SetId set, std::size_t node) const {
  std::int64_t seats = 0;
  for (const std::size_t slot : site_->slots_of(node)) {
    seats += std::ranges::count_if(slots_[slot].endings,
                                   [&](const Ending& ending) { return ending.job.set == set; });
  }
  return seats;
}

std::optional<double> Ledger::smallest_run() const {
  if (runs_by_size_.empty()) return std::nullopt;
  return runs_by_size_.begin()->first;
}

void Ledger::touch_node(std::size_t node) {
  for (const std::size_t slot : site_->slots_of(node)) touch(slot);
}

void Ledger::touch(std::size_t slot) {
  slots_[slot].version = ++version_;
  if (latest_changes_.size() >= 2 * slots_.size()) {
    latest_changes_.erase(latest_changes_.begin(), latest_changes_.begin() + std::ssize(slots_));
  }
  latest_changes_.push_back(slot);
}

std::optional<std::span<const std::size_t>> Ledger::changed_since(std::uint64_t version) const {
  const std::uint64_t changes = version_ - version;
  if (changes >= slots_.size() && changes > 0) return std::nullopt;
  return std::span{latest_changes_}.last(changes);
}

}  // namespace roost::scheduler
