#pragma once

#include <string_view>

namespace roost {

/// What $(Node) leaves in a gang's ad until each run gets its rank there. Scripts know HTCondor's spelling.
inline constexpr std::string_view node_placeholder = "#pArAlLeLnOdE#";

}  // namespace roost
