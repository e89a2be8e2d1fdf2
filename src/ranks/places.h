#pragma once

// Names that the controller, which words a gang's start orders, and roost-rsh agree on.
namespace roost::ranks {

inline constexpr const char* remote_shell = "roost-rsh";
/// Its first argument in a gang's other runs. A program that follows is run meanwhile.
inline constexpr const char* serve_flag = "--serve";

// In a run's scratch folder.
inline constexpr const char* roster_file = "/.gang";
inline constexpr const char* sessions_socket = "/.ranks.sock";

}  // namespace roost::ranks
