#pragma once

#include <span>
#include <string>
#include <vector>

#include "dag/files.h"
#include "dag/options.h"

namespace roost::dag {

/// From `_CONDOR_` variables, then the configuration file, then the options, each overriding the one before.
/// A relative path is opened from `root`. Warns of what the file sets in vain, and throws macro::Error.
Settings read_settings(const Options& options, std::span<const File* const> files, const std::string& root,
                       std::vector<macro::Diagnostic>& warnings);

}  // namespace roost::dag
