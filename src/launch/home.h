#pragma once

#include <string_view>

namespace roost::launch {

/// An entry of a program's environment that is meant for the keeper. If the node lacks the program's HOME,
/// the owner's home there takes its place, or else the scratch folder, also as the folder to start in.
inline constexpr std::string_view takes_nodes_home = "ROOST_TAKES_NODES_HOME=1";

}  // namespace roost::launch
