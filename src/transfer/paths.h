#pragma once

#include <string>
#include <string_view>

// Paths as text. Nothing here touches a file.
namespace roost::transfer {

/// Begins the names of what transfers keep in users' folders: checkpoints, and outputs on their way.
inline constexpr std::string_view own_prefix = ".roost-";

/// `name` within `folder`, unless it is absolute. Either may be empty.
std::string join_path(std::string_view folder, std::string_view name);

/// Empty for a bare name.
std::string parent_path(std::string_view path);
std::string base_name(std::string_view path);

/// Without `.`, inner `..`, doubled slashes or a last slash. Empty for the folder that the path starts from.
std::string normal_path(std::string_view path);

/// Whether a normal path is absolute, or climbs above the folder that it starts from.
bool leads_out(std::string_view path);

/// Whether one normal path is the other, or lies beneath it.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace roost::transfer
