#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "transfer/listing.h"

namespace roost::transfer {

/// Makes a folder and any that are missing above it. Returns those that it made.
std::vector<std::string> make_folders(const std::string& path, mode_t mode = 0777);

/// For our own use, in order and whatever the umask. A failure shows when one is used.
void make_private_folders(std::initializer_list<std::string> paths);

/// Fewer bytes only at the file's end.
std::string read_at(int fd, std::uint64_t offset, std::size_t length, const std::string& name);

/// Where a chain of links ends, whether or not anything is there.
std::string through_links(const std::string& first);

/// For a hidden file. Jobs on several machines may make them in one folder.
std::string unique_name();

// The rest return the bytes that they wrote. `name` is for the error message.

/// Writes a file's contents, from this machine or from a line.
using Fill = std::function<std::uint64_t(int fd, const std::string& name)>;
Fill copy_of(std::string source);
std::uint64_t copy_contents(int from, int to, const std::string& name);

/// Makes a file or a link at `path`, where nothing may be yet, with the item's permissions.
std::uint64_t make_item(const Item& item, const Fill& fill, const std::string& path, const std::string& name);

}  // namespace roost::transfer
