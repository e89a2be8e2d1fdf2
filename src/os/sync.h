#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <string_view>

namespace roost::os {

/// Returns once these files and folders are on disk. Many of them cost one sync of their file system, not one
/// each. A path that has gone, or that we may not open, is passed over.
void sync_paths(std::span<const std::string> paths);

/// A power cut leaves all of the old content or all of the new, and after the call the new. The umask does
/// not count.
void replace_file(const std::string& path, std::string_view content, mode_t mode);

}  // namespace roost::os
