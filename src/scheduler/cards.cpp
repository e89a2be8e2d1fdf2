#include "scheduler/cards.h"

#include <algorithm>

#include <fmt/core.h>

namespace roost::scheduler {
namespace {

using protocol::Obstacle;

/// Rounded down, so that three thirds fit.
Part part_for(std::int64_t memory_mib, const protocol::Card& card) {
  if (card.memory_mib() <= 0) return whole_card;
  if (memory_mib > card.memory_mib()) return whole_card + 1;
  return memory_mib * whole_card / card.memory_mib();
}

/// The card's properties come first, as in HTCondor, so that `Capability >= GPUsMinCapability` finds both.
classad::Context context_of(const Needs& needs, const Site::Card& card, Time now) {
  return {card.ad.get(), &needs.ad, to_seconds(now)};
}

bool is_as_required(const Needs& needs, const Site::Card& card, Time now) {
  const classad::Expr* required = needs.ad.find("RequireGPUs");
  // A card that is only declared has no properties, and is believed.
  return required == nullptr || card.description.uuid().empty() ||
         classad::is_true(*required, context_of(needs, card, now));
}

/// A process can use only one MIG slice, so a job that wants several cards gets slices only for want of
/// others.
std::vector<std::size_t> fitting_cards(const Needs& needs, std::int64_t count, const Offer& offer) {
  const std::vector<Site::Card>& cards = offer.site.node_of(offer.slot).cards;
  std::vector<std::size_t> fitting = offer.site.slots()[offer.slot].cards;
  std::erase_if(fitting, [&](std::size_t at) {
    return part_of(needs.card_wish, cards[at].description) > whole_card ||
           !is_as_required(needs, cards[at], offer.now);
  });
  const auto is_slice = [&](std::size_t at) { return cards[at].description.uuid().starts_with("MIG-"); };
  if (count > 1 && std::ssize(fitting) - std::ranges::count_if(fitting, is_slice) >= count)
    std::erase_if(fitting, is_slice);
  return fitting;
}

/// How many cards get past one of the tests, and the most that one which did not has left.
struct Stage {
  std::int64_t passed = 0;
  Part most_left = 0;
  std::int64_t most_left_mib = 0;

  bool admits(Part wanted, Part left, const protocol::Card& card) {
    if (wanted <= left) {
      ++passed;
      return true;
    }
    most_left = std::max(most_left, left);
    most_left_mib = std::max(most_left_mib, left * card.memory_mib() / whole_card);
    return false;
  }

  Refusal refusal(Obstacle::Kind kind, const CardWish& wish, std::int64_t count) const {
    if (count > 1 || !wish.shares()) return {kind, gpus, count, passed};
    if (wish.memory_mib > 0) return {kind, gpus, wish.memory_mib, most_left_mib, Refusal::mib_of_a_card};
    return {kind, gpus, wish.part, most_left, Refusal::part_of_a_card};
  }
};

}  // namespace

Part part_of(const CardWish& wish, const protocol::Card& card) {
  if (!wish.shares()) return whole_card;
  return std::max({wish.part, wish.memory_mib > 0 ? part_for(wish.memory_mib, card) : 0, Part{1}});
}

CardChoice choose_cards(const Needs& needs, std::int64_t count, const Offer& offer) {
  const Site::Node& node = offer.site.node_of(offer.slot);
  const Outside* outside = offer.outside;
  const std::vector<std::size_t> fitting = fitting_cards(needs, count, offer);
  Stage unbooked, untaken;
  CardChoice choice;
  for (const std::size_t at : fitting) {
    const protocol::Card& card = node.cards[at].description;
    const Part part = part_of(needs.card_wish, card);
    const Part left = whole_card - offer.booked_of(at);
    if (!unbooked.admits(part, left, card)) continue;
    const Outside::Card others =
        outside != nullptr && at < outside->cards.size() ? outside->cards[at] : Outside::Card{};
    const Part theirs = others.is_taken ? std::max(part_for(others.memory_mib, card), Part{1}) : 0;
    if (!untaken.admits(part, std::max(left - theirs, Part{0}), card)) continue;
    if (!others.is_being_left || offer.is_in_the_future) choice.cards.push_back({at, part});
  }

  if (std::ssize(fitting) < count) {
    choice.refusal = {Obstacle::UNFIT_CARDS, gpus, count, std::ssize(fitting)};
  } else if (outside != nullptr && !outside->gpu_trouble.empty()) {
    choice.refusal = {Obstacle::GPU_TROUBLE, gpus};
  } else if (unbooked.passed < count) {
    choice.refusal = unbooked.refusal(Obstacle::IN_USE, needs.card_wish, count);
  } else if (untaken.passed < count) {
    choice.refusal = untaken.refusal(Obstacle::OUTSIDE_USE, needs.card_wish, count);
  } else if (std::ssize(choice.cards) < count) {
    choice.refusal = {Obstacle::BEING_LEFT, gpus, count, std::ssize(choice.cards)};
  }
  std::ranges::stable_sort(choice.cards, std::greater{},
                           [&](const CardPart& each) { return offer.booked_of(each.card); });
  if (std::ssize(choice.cards) > count) choice.cards.resize(count);
  std::ranges::sort(choice.cards, {}, &CardPart::card);
  return choice;
}

std::string unmet_demand(const Needs& needs, const Offer& offer) {
  for (const std::size_t at : offer.site.slots()[offer.slot].cards) {
    const Site::Card& card = offer.site.node_of(offer.slot).cards[at];
    if (part_of(needs.card_wish, card.description) > whole_card)
      return fmt::format("GlobalMemoryMb >= {}", needs.card_wish.memory_mib);
    if (is_as_required(needs, card, offer.now)) continue;
    for (const classad::Expr& clause : classad::conjuncts(*needs.ad.find("RequireGPUs"))) {
      if (!classad::is_true(clause, context_of(needs, card, offer.now)))
        return classad::unparse(clause, classad::Syntax::old);
    }
  }
  return {};
}

}  // namespace roost::scheduler
