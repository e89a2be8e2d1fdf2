#pragma once

// mpirun tells each node's daemon to enter mpirun's own working folder, by a connection that is not ours, and
// neither Open MPI nor MPICH has a setting for another. So where a node has the job's files at another path,
// that daemon alone gets a module preloaded that turns paths in the one into paths in the other:
// apps/chdir.cpp.
namespace roost::ranks::moved_folder {

inline constexpr const char* module = "roost-chdir.so";

// Its variables.
inline constexpr const char* typed = "ROOST_FIRST_FOLDER";
inline constexpr const char* real = "ROOST_FIRST_REAL_FOLDER";
inline constexpr const char* here = "ROOST_OWN_FOLDER";

}  // namespace roost::ranks::moved_folder
