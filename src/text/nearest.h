#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace roost::text {

/// Letters to insert, delete, replace or swap with a neighbour to turn one word into the other.
/// Case does not count.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// The candidate that `word` is most likely a slip for, if any is close enough to suggest.
std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace roost::text
