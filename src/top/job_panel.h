#pragma once

#include "top/line.h"
#include "top/listing.h"
#include "top/palette.h"

namespace roost::top {

/// The rows that a list takes beside those of its jobs or sets.
inline constexpr std::size_t list_overhead = 2;

/// These draw the rows that the listing shows.
Lines draw_running(const Listing& listing, const Palette& palette, std::size_t columns, bool has_cursor);
/// Reasons go on over more rows, as far as there is room.
Lines draw_waiting(const Listing& listing, const Palette& palette, Size room, bool has_cursor);

/// What the selected row has no room for.
Line draw_selected(const Listing& listing);

}  // namespace roost::top
