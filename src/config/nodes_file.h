#pragma once

#include <string_view>

#include "config/setting_value.h"
#include "config/settings.h"

// Torque's list of nodes. A line is `name[:ts] [np=N] [gpus=N] [key=value ...] [property ...]`.
namespace roost::config {

/// NODES_FILE. Throws macro::Error, which points into that file.
void read_nodes_file(Settings& settings, const SettingValue& value);

bool is_property_name(std::string_view word);
inline constexpr std::string_view property_rule = "a property has up to 64 letters, digits, `-`, `_` and `.`";

}  // namespace roost::config
