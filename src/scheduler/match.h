#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "scheduler/needs.h"

// Whether a job and a slot suit each other. Placing, reserving and explaining all ask here.
namespace roost::scheduler {

struct Refusal {
  enum Unit { of_the_resource, part_of_a_card, mib_of_a_card };
  protocol::Obstacle::Kind kind;
  std::size_t resource = 0;
  std::int64_t wanted = 0, available = 0;
  Unit unit = of_the_resource;
};

/// A slot with this much free: as it is now, or as it would be.
struct Offer {
  const Site& site;
  std::size_t slot;
  const Amounts& free;
  /// On the whole node.
  const Amounts& node_free;
  Time now;
  /// What is booked of each of the node's cards, if anything is.
  std::span<const Part> cards = {};
  const Outside* outside = nullptr;
  /// By then, ended jobs will have left their cards.
  bool is_in_the_future = false;
  /// What earlier ranks of the job's own gang have taken of the node.
  std::int64_t own_cpus = 0;

  static Offer idle(const Site& site, std::size_t slot, Time now) {
    return {site, slot, site.slots()[slot].total, site.node_of(slot).total, now};
  }
  Part booked_of(std::size_t card) const { return cards.empty() ? 0 : cards[card]; }
  /// As this job sees it: one that shares counts every card that is not full.
  classad::Ad ad(const Needs& needs) const;
};

/// The part of `match` that evaluates no expression, and so costs next to nothing. It lets a request that
/// varies pass.
std::optional<Refusal> match_amounts(const Needs& needs, const Offer& offer);
std::optional<Refusal> match(const Needs& needs, const Offer& offer);

/// What the job takes of an offer that it matches.
Booking booking(const Needs& needs, const Offer& offer);

/// The pool's rank before the job's, the job's, and the pool's after. Higher is better.
using Ranks = std::array<double, 3>;
Ranks ranks(const Needs& needs, const Offer& offer);

}  // namespace roost::scheduler
