#pragma once

#include <span>
#include <string_view>

#include "dialects/condor/flags.h"

namespace roost::condor {

/// For a command that reads users' files. A fault in one is printed with no prefix, so that an editor can
/// jump to its file and line.
int run_on_files(const Usage& command, std::span<const std::string_view> arguments,
                 int (*body)(const CommandLine&));

/// condor_submit. The arguments exclude the program's name; the result is the exit status.
int submit(std::span<const std::string_view> arguments);

}  // namespace roost::condor
