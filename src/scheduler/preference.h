#pragma once

#include <compare>
#include <cstdint>

#include "scheduler/ledger.h"
#include "scheduler/match.h"

namespace roost::scheduler {

/// What speaks against a slot that a job could have. The least is chosen, and an earlier member decides
/// first.
struct Drawbacks {
  /// The lab's own nodes come before any allocation, whatever the ranks.
  bool is_allocation = false;
  Ranks negated_ranks{};
  /// A job without a GPU would take cores from GPUs. One with a GPU would break into a node whose cards are
  /// all free.
  int spoils_gpus = 0;
  /// A GPU job fills the node that has fewest left.
  std::int64_t gpus_left_over = 0;
  /// Like jobs compete for the same part of a machine, and unlike ones fill each other's gaps.
  double likeness = 0;
  std::int64_t gpus_stranded = 0;
  /// The tightest fit leaves the widest gaps elsewhere.
  std::int64_t cpus_free = 0;

  auto operator<=>(const Drawbacks&) const = default;
};

/// All but the first two.
inline Drawbacks drawbacks(const Needs& needs, const Site& site, const Ledger& ledger, std::size_t slot) {
  const Site::Slot& layout = site.slots()[slot];
  const std::int64_t cards = site.nodes()[layout.node].total[gpus];
  const Ledger::Node& node = ledger.node(layout.node);
  Drawbacks found{.cpus_free = ledger.slot(slot).free[cpus]};
  if (needs.request[gpus] > 0) {
    found.spoils_gpus = node.free[gpus] == cards ? 1 : 0;
    found.gpus_left_over = node.free[gpus];
  } else {
    found.spoils_gpus = (cards > 0 ? 1 : 0) + (layout.total[gpus] > 0 ? 1 : 0);
    found.gpus_stranded = node.free[gpus];
  }
  if (const auto& own = needs.character) {
    // The sum of cosines, less a half for each: an empty node is 0, and one of unlike jobs is better than
    // that.
    const Character& others = node.character_sum;
    found.likeness =
        (*own)[0] * others[0] + (*own)[1] * others[1] + (*own)[2] * others[2] - 0.5 * node.characters;
  }
  return found;
}

}  // namespace roost::scheduler
