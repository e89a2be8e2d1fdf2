#include "os/error.h"

#include <system_error>

#include <fmt/core.h>

namespace roost::os {

void throw_errno(std::string_view operation, std::string_view path) {
  const int code = errno;  // Formatting may overwrite it.
  throw std::system_error{code, std::generic_category(),
                          path.empty() ? std::string{operation} : fmt::format("{} '{}'", operation, path)};
}

}  // namespace roost::os
