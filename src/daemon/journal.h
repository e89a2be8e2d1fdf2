#pragma once

#include <string>
#include <string_view>

#include "os/file.h"

// What an administrator may want to know. Jobs' own news is in the store and in their event logs.
namespace roost::daemon {

/// Opens the file for appending, after moving it aside if it has grown long.
os::File open_journal(const std::string& path);

/// From now on each line starts with its priority, as journald wants, in place of the time.
void write_for_journald();

/// These write to standard error.
void note(std::string_view message);
void warn(std::string_view message);
void report_failure(std::string_view message);

}  // namespace roost::daemon
