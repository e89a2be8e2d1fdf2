#pragma once

#include <string_view>

namespace roost {

/// The trouble of a system pool's node whose keeper has gone. Unlike the others, it takes someone to end it.
inline constexpr std::string_view keeper_is_away = "roost-keeper is not running";

// The commands know these causes by their words.
/// Ends the GPU trouble that `roost reconfigure` can end.
inline constexpr std::string_view card_has_vanished = "has vanished";
/// Begins the trouble of a controller that has handed its pool over.
inline constexpr std::string_view pool_has_moved = "the pool has moved";
/// In the reasons for holds.
inline constexpr std::string_view share_of_gpu_memory = "share of GPU memory";
inline constexpr std::string_view most_memory_in_pool = "the most that it can have in this pool";

}  // namespace roost
