#pragma once

#include <string_view>

namespace roost::protocol {

/// A RunVariable whose name begins so sets no variable. It is a file in the run's folder for temporary files.
inline constexpr std::string_view in_temporary_folder = "TMPDIR/";

}  // namespace roost::protocol
