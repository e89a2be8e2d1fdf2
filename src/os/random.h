#pragma once

#include <unistd.h>

#include <string>

#include "os/error.h"

namespace roost::os {

/// Which nobody can guess. At most 256.
inline std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  check(::getentropy(bytes.data(), bytes.size()), "getentropy");
  return bytes;
}

}  // namespace roost::os
