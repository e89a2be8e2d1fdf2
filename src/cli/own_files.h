#pragma once

#include <string>

#include "client/pool.h"

// What the commands keep on disk for the user who calls them.
namespace roost::cli {

/// Home::user_files(); or, for an account with no home folder of its own, a folder in /var/tmp. Makes
/// nothing.
std::string own_folder(const Home& home);

/// Makes it, for its owner alone, and returns its path. Throws if it is another user's.
std::string make_own_folder(const Home& home);

/// Where the output of `roost run` goes by default, as SET.JOB.out and SET.JOB.err.
std::string output_folder(const Home& home);
void make_output_folder(const Home& home);

/// Removes output that is 30 days old, of sets that the pool has forgotten. It looks once a day at most.
void prune_output(client::Pool& pool);

}  // namespace roost::cli
