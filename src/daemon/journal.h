#pragma once

#include <string>
#include <string_view>

#include "os/file.h"

// roostd.log: what an administrator may want to know. Jobs' own news is in the store and in their event logs.
namespace roost::daemon {

/// Opens the file for appending, after moving it aside if it has grown long.
os::File open_journal(const std::string& path);

/// These write to standard error.
void note(std::string_view message);
void warn(std::string_view message);

}  // namespace roost::daemon
