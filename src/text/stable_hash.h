#pragma once

#include <cstdint>
#include <string_view>

namespace roost::text {

/// FNV-1a, for what is stored or names a file, and so must not change with the standard library.
constexpr std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace roost::text
