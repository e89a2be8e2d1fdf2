#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "launch/launch.pb.h"

// A run's private folders. Making and deleting them costs more than all else about a short job: on a disk
// that is mounted with `discard`, milliseconds. So the first is cleared of all that the job put there, moved
// aside, and used again.
namespace roost::keeper {

/// Makes the launch's folders and files.
void make_folders(const launch::Launch& launch);

/// The program's TMPDIR, if that is one of the launch's folders and too long to have sockets in it.
std::optional<std::string> overlong_temporary_folder(const launch::Launch& launch,
                                                     const launch::Program& program);
/// With `to` in each variable whose value is `from`.
launch::Program with_value_replaced(launch::Program program, const std::string& from, const std::string& to);

/// These two return the disk space that they freed, in bytes. Trouble goes to standard error.
std::uint64_t put_away_folders(const launch::Launch& launch);
std::uint64_t remove_folders(const google::protobuf::RepeatedPtrField<std::string>& folders);

}  // namespace roost::keeper
