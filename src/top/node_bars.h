#pragma once

#include "overview/model.h"
#include "top/line.h"
#include "top/palette.h"

// Who has how much of a node, as bars.
namespace roost::top {

Line core_bar(const overview::Node& node, const Palette& palette, std::size_t width);
Line memory_bar(const overview::Node& node, const Palette& palette, std::size_t width);

bool is_out_of_order(const overview::Card& card);
Line card_bar(const overview::Card& card, const Palette& palette, std::size_t width);
/// All of a node's cards in a little room: side by side if each can have a cell, or else summed up.
Line cards_bar(const overview::Node& node, const Palette& palette, std::size_t width);

/// Who has which colour, and what they have booked.
Line draw_legend(const overview::Snapshot& pool, const Palette& palette, std::size_t columns);

}  // namespace roost::top
