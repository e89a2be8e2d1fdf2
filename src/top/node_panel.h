#pragma once

#include <span>
#include <vector>

#include "overview/model.h"
#include "top/line.h"
#include "top/palette.h"

namespace roost::top {

using Nodes = std::span<const overview::Node* const>;

/// The nodes in the fullest form that fits: a block of bars for each, or a line, or a small tile.
Lines draw_nodes(Nodes nodes, const overview::Snapshot& pool, const Palette& palette, Size room);

/// Each as a block, with its outsiders.
Lines draw_nodes_in_full(Nodes nodes, const overview::Snapshot& pool, const Palette& palette,
                         std::size_t columns);

/// The largest first, under a heading. Empty if there are none.
Lines draw_outsiders(Nodes nodes, const overview::Snapshot& pool, const Palette& palette, Size room);

}  // namespace roost::top
