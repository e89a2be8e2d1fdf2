#pragma once

#include <cstdint>
#include <string_view>

namespace roost {

/// A backup ends with this word, and then a checksum of eight bytes.
inline constexpr std::string_view backup_seal = "roostbak";
inline constexpr std::int64_t backup_trailer_size = backup_seal.size() + 8;

}  // namespace roost
