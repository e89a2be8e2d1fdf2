#pragma once

#include <cstdint>

#include "launch/launch.pb.h"

// A run's private folders. Deleting one frees a block, which takes milliseconds on a disk that is mounted
// with `discard`: longer than all else about a short job. So they are emptied, moved aside, and used again.
namespace roost::keeper {

void make_folders(const launch::RunRecord& record);

/// Returns the disk space that this freed, in bytes. Trouble goes to standard error.
std::uint64_t remove_folders(const launch::RunRecord& record);

}  // namespace roost::keeper
