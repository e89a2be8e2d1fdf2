#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "os/file.h"

// Locks that a process holds until it closes the file or dies. A forked child does not share them.
namespace roost::os {

/// Blocks until the lock is ours. Makes the file if need be.
File lock_file(const std::string& path);

/// Returns nothing if another process has it.
std::optional<File> try_lock_file(const std::string& path);

/// The other process that has the lock, if any. The pid is not positive if that process is out of our sight.
std::optional<pid_t> lock_holder(const std::string& path);

/// Whether anyone has the other kind of lock on the file: flock(2)'s, which children do share.
bool is_flocked(const File& file);

}  // namespace roost::os
