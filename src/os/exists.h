#pragma once

#include <unistd.h>

#include <string>

namespace roost::os {

/// False too if we may not look.
inline bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

}  // namespace roost::os
