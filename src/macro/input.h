#pragma once

#include <string>
#include <string_view>

#include "macro/source.h"

// Each throws Error for what cannot be read, is too large, or is not text. The error points at `named_at`,
// the place that asked for this input, if there is one.
namespace roost::macro {

SourcePtr load_file(const std::string& path, const Position& named_at = {});
SourcePtr load_standard_input(const Position& named_at = {});

/// Runs a program, without a shell, and takes its output. Blanks separate the arguments, unless the command
/// is in HTCondor's quoted form. An exit status other than 0 is an error.
SourcePtr load_command_output(std::string_view command, const Position& named_at = {});

SourcePtr load_text(std::string name, std::string bytes);

/// Puts `folder`, unless it is empty, before a relative path.
std::string resolve_path(std::string_view folder, std::string_view path);

}  // namespace roost::macro
