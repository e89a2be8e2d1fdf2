#include "controller/outside.h"

#include <algorithm>

#include "ads/slot_ads.h"
#include "protocol/ranges.h"

namespace roost::controller {
namespace {

/// Beside a job, a busy process may get only half a core.
constexpr double least_use_of_a_core = 0.4;
/// Smaller changes are not worth a pass.
constexpr std::int64_t memory_step_mib = 16;
constexpr int most_named = 5;
/// A node of a busy pool looks this often.
constexpr Duration recent = std::chrono::seconds{2};

/// Use comes out of the slack first. A size declared above the real one is a fiction, and is offered whole.
std::int64_t cost(std::int64_t used, std::int64_t declared, std::int64_t real, std::int64_t least_slack = 0) {
  if (declared > real) return 0;
  return std::clamp<std::int64_t>(used - std::max(real - declared, least_slack), 0, declared);
}

std::int64_t cpus_lost(const protocol::Node& node, double cores) {
  const bool counts_threads = node.cores_size() + node.reserved_cores() > node.hardware().cores();
  return cost(static_cast<std::int64_t>(cores + 1 - least_use_of_a_core),
              ads::amount_of(node.resources(), "Cpus"),
              counts_threads ? node.hardware().threads() : node.hardware().cores());
}

/// Every machine has some services, and a job that asks for all of its memory must not wait for those.
std::int64_t memory_lost(const protocol::Node& node, std::int64_t used_mib) {
  const std::int64_t real = node.hardware().memory_mib();
  return cost(used_mib / memory_step_mib * memory_step_mib, ads::amount_of(node.resources(), "Memory"), real,
              real - node.all_runs_memory_mib());
}

scheduler::Outside::Card outside_of(const protocol::Card& card, const Nodes::Known& node) {
  if (card.uuid().empty()) return {};
  const auto left_at = node.cards_left_at.find(card.id());
  const auto use = std::ranges::find(node.sighting.cards(), card.id(), &protocol::CardUse::card);
  if (use == node.sighting.cards().end()) return {.is_being_left = node.sighting.at() == 0};
  const bool is_unseen = left_at != node.cards_left_at.end() && node.sighting.at() < left_at->second;
  scheduler::Outside::Card outside{use->is_taken(), use->is_taken() ? use->outside_mib() : 0,
                                   is_unseen || use->is_being_left()};
  for (const protocol::Outsider& job : node.trespassers) {
    const auto hold = std::ranges::find(job.cards(), card.id(), &protocol::CardHold::card);
    if (hold == job.cards().end()) continue;
    outside.is_taken = true;
    outside.memory_mib += hold->memory_mib();
  }
  return outside;
}

}  // namespace

scheduler::Outside outside_of(const Nodes::Known& node) {
  scheduler::Outside outside{.cpus = cpus_lost(node.description, node.sighting.outside_cores()),
                             .memory_mib = memory_lost(node.description, node.sighting.outside_memory_mib()),
                             .gpu_trouble = node.sighting.gpu_trouble()};
  outside.cards.reserve(node.description.cards().size());
  for (const protocol::Card& card : node.description.cards()) outside.cards.push_back(outside_of(card, node));
  return outside;
}

bool doubt_cards(Nodes::Known& node, Time now) {
  for (const protocol::CardUse& use : node.sighting.cards()) {
    std::int64_t& left_at = node.cards_left_at[use.card()];
    left_at = std::clamp(left_at, to_millis(now - recent), to_millis(now));
  }
  return !node.sighting.cards().empty();
}

std::optional<protocol::Outsider> as_trespasser(const protocol::RunOnCards& seen, JobId job,
                                                const protocol::Run& run, const std::string& owner) {
  const protocol::Resource* booked = ads::find_resource(run.booked(), "GPUs");
  protocol::Outsider trespasser;
  for (const protocol::CardHold& hold : seen.cards()) {
    if (booked == nullptr || std::ranges::count(booked->ids(), hold.card()) == 0)
      *trespasser.add_cards() = hold;
  }
  if (trespasser.cards().empty()) return std::nullopt;
  trespasser.set_pid(run.state().supervisor());
  trespasser.set_user(owner);
  trespasser.set_program("job " + to_string(job));
  return trespasser;
}

void describe_outside(const Nodes::Known& node, const Asker& asker, protocol::PoolInfo::NodeStatus& status) {
  *status.mutable_sighting() = node.sighting;
  for (protocol::Outsider& outsider : *status.mutable_sighting()->mutable_outsiders()) {
    if (outsider.user() != asker.name) outsider.clear_arguments();
  }
  const scheduler::Outside outside = outside_of(node);
  for (const auto& [name, amount] : {std::pair{"Cpus", outside.cpus}, {"Memory", outside.memory_mib}}) {
    protocol::Resource& lost = *status.add_outside();
    lost.set_name(name);
    lost.set_amount(amount);
  }
}

void name_outsiders(const Nodes::Known& node, protocol::Explanation& explanation) {
  const std::string& resource = explanation.obstacle().subject();
  const auto amount = [&](const protocol::Outsider& outsider) {
    if (resource == "Cpus") return outsider.cores();
    if (resource == "Memory") return static_cast<double>(outsider.memory_mib());
    double on_taken_cards = 0;
    for (const protocol::CardHold& hold : outsider.cards()) {
      const auto card = std::ranges::find(node.description.cards(), hold.card(), &protocol::Card::id);
      if (card != node.description.cards().end() && outside_of(*card, node).is_taken)
        on_taken_cards += static_cast<double>(hold.memory_mib() + 1);  // The driver may not say.
    }
    return on_taken_cards;
  };
  std::vector<protocol::Outsider> all = node.trespassers;
  all.insert(all.end(), node.sighting.outsiders().begin(), node.sighting.outsiders().end());
  std::ranges::stable_sort(all, std::greater{}, amount);
  for (protocol::Outsider& outsider : all) {
    const bool is_trifle =
        !explanation.outsiders().empty() && amount(outsider) < amount(explanation.outsiders(0)) / 10;
    if (amount(outsider) <= 0 || is_trifle || explanation.outsiders_size() == most_named) break;
    outsider.clear_arguments();
    *explanation.add_outsiders() = std::move(outsider);
  }
}

}  // namespace roost::controller
