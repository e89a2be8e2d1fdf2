#pragma once

#include <cstdint>

namespace roost::protocol {

/// One ListSets may name this many sets, and gets this many finished ones at most. To have the next page of
/// those, it says `finished` and gives the lowest id so far as its only one.
inline constexpr int sets_per_page = 10'000;

/// For a ListJobs with this limit.
constexpr int stretches_per_page(std::uint32_t limit = 0) {
  constexpr std::uint32_t most = 2000;
  return static_cast<int>(limit == 0 || limit > most ? most : limit);
}

/// A view gets no more sets or jobs in one page.
inline constexpr std::uint32_t rows_per_view = 1000;

}  // namespace roost::protocol
