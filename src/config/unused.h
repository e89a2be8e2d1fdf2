#pragma once

#include <optional>
#include <string_view>

#include "config/configuration.h"

namespace roost::config {

/// For a setting that HTCondor has and roost has not: the reason, as the end of a sentence.
std::optional<std::string_view> why_unsupported(std::string_view name);

/// Adds a warning for each line that has no effect, and for each undefined macro that a setting uses.
/// Call it once all the settings have been read.
void warn_of_unused(Configuration& configuration);

}  // namespace roost::config
