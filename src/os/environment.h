#pragma once

#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

namespace roost::os {

/// An empty one counts as unset.
inline std::string variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

/// As NAME=VALUE.
inline std::vector<std::string> whole_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

}  // namespace roost::os
