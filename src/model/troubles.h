#pragma once

#include <string_view>

namespace roost {

/// The trouble of a system pool's node whose keeper has gone. Unlike the others, it takes someone to end it.
inline constexpr std::string_view keeper_is_away = "roost-keeper is not running";

}  // namespace roost
