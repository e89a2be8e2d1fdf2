#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace roost::os {

/// Follows links. False also if we may not look.
bool is_folder(const std::string& path);

/// The names in a folder, without `.` and `..`, in no order. Empty if the folder does not exist.
std::vector<std::string> list_folder(const std::string& path);

/// The disk space that a tree's files take, in bytes, as far as we may read it. It follows no link, stays on
/// one file system, and may change the working folder.
std::uint64_t measure_tree(const std::string& path);

/// Removes a file or a whole tree, however deep, and also folders that their owner has made unreadable.
/// Follows no link. Returns the disk space that this freed, in bytes. A missing path is no error.
std::uint64_t remove_tree(const std::string& path);

}  // namespace roost::os
