#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/match.h"

// Which cards a job gets, and how much of each.
namespace roost::scheduler {

/// The subject of a refusal that is about memory on one card.
inline constexpr std::string_view memory_per_gpu = "MemoryPerGPU";

/// Above a whole one if the card is too small. One whose memory is unknown cannot be shared by memory.
Part part_of(const CardWish& wish, const protocol::Card& card);

struct CardChoice {
  std::vector<CardPart> cards;
  std::optional<Refusal> refusal;
};

/// A share goes to the fullest card that has room for it, which keeps others whole. Otherwise cards are taken
/// in their order.
CardChoice choose_cards(const Needs& needs, std::int64_t count, const Offer& offer);

/// What the first of the slot's cards that would never do fails, as an expression.
std::string unmet_demand(const Needs& needs, const Offer& offer);

}  // namespace roost::scheduler
