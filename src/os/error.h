#pragma once

#include <cerrno>
#include <string_view>

namespace roost::os {

/// Throws std::system_error for errno, reading like `open 'spool/7/stdout': Permission denied`.
[[noreturn]] void throw_errno(std::string_view operation, std::string_view path = {});

/// Passes on a system call's result, and throws if that is negative.
template <typename Result>
Result check(Result result, std::string_view operation, std::string_view path = {}) {
  if (result < 0) throw_errno(operation, path);
  return result;
}

/// Repeats a system call that a signal interrupted.
template <typename Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace roost::os
