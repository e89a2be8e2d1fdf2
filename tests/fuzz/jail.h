#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>

// Inputs name programs to run and files to write, so none is tried outside the jail. That is an empty file
// system in memory, with no network. In it no process can be started or signalled.
namespace roost::fuzz {

/// The working folder, and the only one that an input is meant to write to.
inline constexpr const char* work_folder = "/work";
inline constexpr const char* pool_folder = "/pool";
/// Whatever folder a socket's path names, it is here.
inline constexpr const char* sockets_folder = "/pool/local";
/// For libFuzzer's own files.
inline constexpr const char* fuzzers_folder = "/fuzzer";

/// The accounts are root and these. The process is ada's.
inline constexpr uid_t ada = 1000, ben = 1001, roost_account = 999;

/// Returns in a child, which is jailed. The parent stays outside, and exits as the child does. Before the
/// child starts and after it has ended, the parent calls these with the place of `fuzzers_folder`.
/// The process must have only one thread.
void enter_jail(const std::function<void(const std::filesystem::path&)>& bring_in,
                const std::function<void(const std::filesystem::path&)>& take_out);

/// Undoes what the last input may have done to the folder and the process.
void tidy_up();

}  // namespace roost::fuzz
