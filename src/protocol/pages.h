#pragma once

namespace roost::protocol {

/// One ListSets may name this many sets, and gets this many finished ones at most. To have the next page of
/// those, it says `finished` and gives the lowest id so far as its only one.
inline constexpr int sets_per_page = 10'000;

}  // namespace roost::protocol
