#pragma once

#include <cstdio>
#include <exception>

namespace roost::keeper {

/// Writes to the pool's journal. It cannot throw, as fmt::print would on the full disk that it may be telling
/// of.
inline void complain(const std::exception& error) noexcept {
  std::fprintf(stderr, "roost-run: %s\n", error.what());
}

}  // namespace roost::keeper
