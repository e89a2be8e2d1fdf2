#pragma once

namespace roost::launch {

/// Variables of a program's environment that are meant for the keeper. If the path of its output or error
/// turns out to be a folder, the stream goes to the file of this name in it.
inline constexpr const char* output_name = "ROOST_OUTPUT_NAME";
inline constexpr const char* error_name = "ROOST_ERROR_NAME";

}  // namespace roost::launch
