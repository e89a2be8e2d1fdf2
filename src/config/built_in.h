#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/detected.h"

// The macros that every configuration has, such as MINUTE, HOSTNAME and DETECTED_MEMORY.
namespace roost::config {

struct Circumstances {
  std::span<const std::string> prefixes;
  /// The folder of the main file.
  std::string_view root;
  /// Filled in when it is first needed.
  std::optional<Detected>& detected;
};

/// Asks the system only for the macro that is named.
std::optional<std::string> built_in_text(std::string_view name, Circumstances& circumstances);

std::vector<std::string_view> built_in_names();
/// Whether a built-in macro comes from the machine or the process, and is not the same everywhere.
bool is_detected(std::string_view name);

}  // namespace roost::config
