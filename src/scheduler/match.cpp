#include "scheduler/match.h"

#include <algorithm>
#include <cmath>

#include "ads/overflow.h"
#include "classad/effort.h"
#include "scheduler/cards.h"
#include "scheduler/tenancy.h"

namespace roost::scheduler {
namespace {

using protocol::Obstacle;

std::optional<Refusal> leave_room_for_gpus(const Amounts& taken, const Offer& offer) {
  const std::int64_t kept_cores = offer.site.policy().cores_kept_per_gpu() * offer.node_free[gpus];
  if (kept_cores <= 0) return std::nullopt;
  const Amounts& total = offer.site.node_of(offer.slot).total;
  const std::int64_t kept_memory = total[memory] * kept_cores / std::max<std::int64_t>(total[cpus], 1);
  for (const auto& [resource, kept] : {std::pair{cpus, kept_cores}, {memory, kept_memory}}) {
    const std::int64_t left = std::max<std::int64_t>(offer.node_free[resource] - kept, 0);
    if (taken[resource] > left) return Refusal{Obstacle::KEPT_FOR_GPUS, resource, taken[resource], left};
  }
  return std::nullopt;
}

std::optional<Refusal> leave_room_for_outsiders(const Needs& needs, const Amounts& taken,
                                                const Offer& offer) {
  if (offer.outside == nullptr) return std::nullopt;
  const bool is_alone = offer.node_free[cpus] + offer.own_cpus == offer.site.node_of(offer.slot).total[cpus];
  const auto refusal = [&](std::size_t resource, std::int64_t wanted,
                           std::int64_t theirs) -> std::optional<Refusal> {
    const std::int64_t left = std::max<std::int64_t>(offer.node_free[resource] - theirs, 0);
    if (theirs == 0 || wanted <= left) return std::nullopt;
    return Refusal{Obstacle::OUTSIDE_USE, resource, wanted, left};
  };
  // No job is to wait for ever on a guess of ours.
  const std::int64_t memory_mib = is_alone && needs.learns_memory ? needs.proven_memory_mib : taken[memory];
  if (auto lack = refusal(memory, memory_mib, offer.outside->memory_mib)) return lack;
  return is_alone && needs.has_outwaited_outsiders ? std::nullopt
                                                   : refusal(cpus, taken[cpus], offer.outside->cpus);
}

std::optional<Refusal> fit(const Needs& needs, const Amounts& request, const Offer& offer) {
  const Site::Slot& slot = offer.site.slots()[offer.slot];
  const bool may_join_others = needs.card_wish.shares() && request[gpus] <= std::ssize(slot.cards);
  for (std::size_t resource = 0; resource < request.size(); ++resource) {
    if (request[resource] <= offer.free[resource] || (resource == gpus && may_join_others)) continue;
    for (std::size_t other = resource; other < request.size(); ++other) {
      if (request[other] > slot.total[other])
        return Refusal{Obstacle::TOO_LITTLE, other, request[other], slot.total[other]};
    }
    return Refusal{Obstacle::IN_USE, resource, request[resource], offer.free[resource]};
  }
  if (auto refusal = leave_room_for_outsiders(needs, request, offer)) return refusal;
  if (request[gpus] > 0 || offer.site.tenancy_of(offer.slot) != nullptr) return std::nullopt;
  return leave_room_for_gpus(slot.description.is_partitionable() ? request : slot.total, offer);
}

/// A request that is no amount is -1.
Amounts request_from(const Needs& needs, const Offer& offer, const classad::Ad& slot) {
  Amounts request;
  for (const std::string& resource : offer.site.resources()) {
    request.push_back(requested(resource, {&needs.ad, &slot, to_seconds(offer.now)}).value_or(-1));
  }
  return request;
}

double number(const classad::Value& value) {
  const double rank = value.as_real().value_or(0);
  return std::isnan(rank) ? 0 : rank;
}

/// The allowance for one question about a job and a slot. It marks the job if that does not do.
class Question {
 public:
  explicit Question(const Needs& needs)
      : needs_{needs}, allowance_{needs.is_too_costly ? 0 : steps_per_question} {
    constexpr std::uint64_t steps_for_the_slots_ad = 20;
    classad::count_steps(steps_for_the_slots_ad);
  }
  Question(const Question&) = delete;
  Question& operator=(const Question&) = delete;
  ~Question() { needs_.is_too_costly |= allowance_.is_spent(); }

 private:
  const Needs& needs_;
  classad::Allowance allowance_;
};

}  // namespace

classad::Ad Offer::ad(const Needs& needs) const {
  const Site::Slot& layout = site.slots()[slot];
  classad::Ad ad{site.ad_of(slot)};
  for (std::size_t resource = 0; resource < free.size(); ++resource) {
    if (free[resource] != layout.total[resource]) ad.set(site.resources()[resource], free[resource]);
  }
  if (needs.card_wish.shares() && !layout.cards.empty()) {
    const auto has_room = [&](std::size_t card) { return booked_of(card) < whole_card; };
    ad.set("GPUs", std::int64_t{std::ranges::count_if(layout.cards, has_room)});
  }
  return ad;
}

std::optional<Refusal> match_amounts(const Needs& needs, const Offer& offer) {
  if (const protocol::Tenancy* tenancy = offer.site.tenancy_of(offer.slot)) {
    if (auto refusal = match_tenancy(needs, *tenancy, offer.now)) return refusal;
  }
  if (needs.queue != nullptr || !needs.failed_on.empty()) {
    const std::size_t node = offer.site.slots()[offer.slot].node;
    if (needs.queue != nullptr && !needs.queue->has_node[node]) return Refusal{Obstacle::OUTSIDE_QUEUE};
    if (std::ranges::binary_search(needs.failed_on, node)) return Refusal{Obstacle::TROUBLE};
  }
  return needs.request_varies ? std::nullopt : fit(needs, needs.request, offer);
}

std::optional<Refusal> match(const Needs& needs, const Offer& offer) {
  if (auto refusal = match_amounts(needs, offer)) return refusal;
  const Question question{needs};
  const classad::Ad slot = offer.ad(needs);
  std::int64_t cards = needs.request[gpus];
  if (needs.request_varies) {
    const Amounts request = request_from(needs, offer, slot);
    if (const auto bad = std::ranges::find(request, -1); bad != request.end()) {
      return Refusal{Obstacle::NO_AMOUNT, static_cast<std::size_t>(bad - request.begin())};
    }
    if (auto refusal = fit(needs, request, offer)) return refusal;
    cards = request[gpus];
  }
  if (cards > 0 && !offer.site.slots()[offer.slot].cards.empty()) {
    if (auto refusal = choose_cards(needs, cards, offer).refusal) return refusal;
  }
  const std::int64_t now = to_seconds(offer.now);
  const classad::Expr* requirements = needs.ad.find("Requirements");
  if (requirements != nullptr && !classad::is_true(*requirements, {&needs.ad, &slot, now})) {
    // What an outlet's nodes are like is only learned by getting one.
    const bool is_open_question = ads::is_unseen(offer.site.node_of(offer.slot).description) &&
                                  classad::evaluate(*requirements, {&needs.ad, &slot, now}).is_undefined();
    if (!is_open_question) return Refusal{Obstacle::REQUIREMENTS};
  }
  if (!classad::is_true("Requirements", {&slot, &needs.ad, now})) return Refusal{Obstacle::START};
  return std::nullopt;
}

Booking booking(const Needs& needs, const Offer& offer) {
  const Site::Slot& slot = offer.site.slots()[offer.slot];
  if (!slot.description.is_partitionable()) {
    Booking all{slot.total};
    for (const std::size_t card : slot.cards) all.cards.push_back({card, whole_card});
    return all;
  }
  const classad::Allowance as_in_the_match{steps_per_question};
  Booking taken{needs.request_varies ? request_from(needs, offer, offer.ad(needs)) : needs.request};
  if (taken.amounts[gpus] > 0) taken.cards = choose_cards(needs, taken.amounts[gpus], offer).cards;
  return taken;
}

Ranks ranks(const Needs& needs, const Offer& offer) {
  const Question question{needs};
  const classad::Ad slot = offer.ad(needs);
  const std::int64_t now = to_seconds(offer.now);
  const auto pools = [&](const std::optional<classad::Expr>& rank) {
    return rank ? number(classad::evaluate(*rank, {&slot, &needs.ad, now})) : 0;
  };
  return {pools(offer.site.pre_job_rank()), number(classad::evaluate("Rank", {&needs.ad, &slot, now})),
          pools(offer.site.post_job_rank())};
}

}  // namespace roost::scheduler
