#pragma once

#include <span>
#include <string>

namespace roost::os {

/// Returns once these files and folders are on disk. Many of them cost one sync of their file system, not one
/// each. A path that has gone, or that we may not open, is passed over.
void sync_paths(std::span<const std::string> paths);

}  // namespace roost::os
