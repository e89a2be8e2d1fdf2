#pragma once

// Names that the controller, which words a gang's start orders, and roost-rsh agree on.
namespace roost::ranks {

inline constexpr const char* remote_shell = "roost-rsh";
/// Its first argument in a gang's other runs. A program that follows is run meanwhile.
inline constexpr const char* serve_flag = "--serve";

/// Lists the variables that a submission has had set for this run alone.
inline constexpr const char* run_variables_list = "ROOST_RUN_VARIABLES";

/// Among a run's files.
inline constexpr const char* roster_file = "gang";
/// In its scratch folder.
inline constexpr const char* sessions_socket = "/.ranks.sock";

}  // namespace roost::ranks
