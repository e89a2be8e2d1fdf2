#pragma once

#include <cstdint>
#include <string_view>

#include "top/line.h"
#include "top/listing.h"
#include "top/palette.h"

// How the room on the screen is shared out.
namespace roost::top {

Line draw_title(const Listing& listing, std::size_t columns);

/// The nodes, unless they are to be left out, and the two lists. It scrolls those to the cursor.
Lines draw_pool(Listing& listing, const Palette& palette, Size room, bool with_nodes);

/// All that the listing has, however long, and with no cursor.
Lines draw_report(Listing& listing, const Palette& palette, std::size_t columns);

Lines draw_help(std::size_t columns);

/// From "q Quit|? Help". Those before the last two give way from the right where room is short.
Line draw_keys(std::string_view keys, std::size_t columns);

}  // namespace roost::top
