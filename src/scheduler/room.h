#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/site.h"

// What a run takes of a node, and what processes outside the queue do.
namespace roost::scheduler {

/// Of one card, in millionths, so that shares add up exactly.
using Part = std::int64_t;
inline constexpr Part whole_card = 1'000'000;

struct CardPart {
  /// Its place among the node's.
  std::size_t card;
  Part part;
};

struct Booking {
  /// A card that is shared counts as one.
  Amounts amounts;
  std::vector<CardPart> cards;
};

/// What one rank of a job has. A lone job has one rank.
struct Seat {
  /// Absent if it books nothing, or its node is not in the site.
  std::optional<std::size_t> slot;
  Booking booked;
  /// The named units among those, other than cards: a resource's index, and an id.
  std::vector<std::pair<std::size_t, std::string>> units;
};

/// What some slots of a node have left: as they are, or as they would be.
struct Room {
  Slots slots;
  std::vector<Amounts> in_slots;
  Amounts on_node;
  /// What is booked of each of the node's cards. A card is free while that is nothing.
  std::vector<Part> cards;

  Amounts& in_slot(std::size_t slot) { return in_slots[slot - slots.first]; }
  const Amounts& in_slot(std::size_t slot) const { return in_slots[slot - slots.first]; }
  void take(std::size_t slot, const Booking& booking, int sign = 1) {
    take(booking, sign, in_slot(slot), on_node, cards);
  }
  static void take(const Booking& booking, int sign, Amounts& in_slot, Amounts& on_node,
                   std::vector<Part>& cards);
};

/// What the queue cannot have of a node for now, though no job has booked it.
struct Outside {
  struct Card {
    /// Both are nothing while outsiders only sit small and idle on it.
    bool is_taken = false;
    std::int64_t memory_mib = 0;
    bool is_being_left = false;
    bool operator==(const Card&) const = default;
  };
  std::int64_t cpus = 0, memory_mib = 0;
  /// For each of the node's, or none.
  std::vector<Card> cards;
  std::string gpu_trouble;

  bool operator==(const Outside&) const = default;
};

}  // namespace roost::scheduler
