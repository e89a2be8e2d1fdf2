#pragma once

#include <string>

#include "os/file.h"
#include "store/store.h"

// A backup is a copy of the store with one more table, followed by a checksum. SQLite's own tools can read
// it.
namespace roost::store {

/// Throws, with a message that is ready to print, unless the file is a whole backup of a format that we know.
void check_backup(const os::File& file, const std::string& name);

/// Makes a store at `path` of a backup that has been checked.
Enclosures unpack_backup(const os::File& file, const std::string& path);

/// Whether the store there is one that only a newer roost can open.
bool is_of_later_format(const std::string& path);

/// Renames a store that nobody has open, and returns its new path. No other is overwritten.
std::string set_aside(const std::string& path, const std::string& suffix);
void remove_store(const std::string& path);

}  // namespace roost::store
