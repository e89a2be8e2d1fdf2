#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "config/configuration.h"

namespace roost::config {

inline constexpr std::size_t max_warnings = 200;

/// For a setting that HTCondor has and roost has not: the reason, as the end of a sentence.
std::optional<std::string_view> why_unsupported(std::string_view name);

/// Whether it is a setting of HTCondor's that only looks like one of a family, such as QUEUE_SUPER_USERS.
bool is_lookalike(std::string_view name);
/// The one that this name is a slip for, if any.
std::optional<std::string_view> nearest_lookalike(std::string_view name);

/// Adds a warning for each line that has no effect, and for each undefined macro that a setting uses.
/// Call it once all the settings have been read.
void warn_of_unused(Configuration& configuration);

}  // namespace roost::config
