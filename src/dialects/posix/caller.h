#pragma once

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "os/identity.h"
#include "text/printable.h"

// What a command learns from the place where it was called, and how it speaks up.
namespace roost::posix {

/// An empty one counts as unset.
inline std::string variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

inline std::string home_folder() {
  const std::string home = variable("HOME");
  return home.starts_with('/') ? home : os::current_account().home;
}

inline bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

/// On standard error, after the name that the program was called by.
inline void warn(std::string_view sentence) {
  fmt::print(stderr, "{}: warning: {}\n", program_invocation_short_name, text::printable(sentence));
}

}  // namespace roost::posix
