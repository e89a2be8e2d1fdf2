#pragma once

#include <cerrno>
#include <cstdio>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "os/environment.h"
#include "os/identity.h"
#include "text/printable.h"

// What a command learns from the place where it was called, and how it speaks up.
namespace roost::posix {

inline std::string home_folder() {
  const std::string home = os::variable("HOME");
  return home.starts_with('/') ? home : os::current_account().home;
}

/// On standard error, after the name that the program was called by.
inline void warn(std::string_view sentence) {
  fmt::print(stderr, "{}: warning: {}\n", program_invocation_short_name, text::printable(sentence));
}

}  // namespace roost::posix
