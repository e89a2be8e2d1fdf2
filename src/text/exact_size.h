#pragma once

#include <cstdint>
#include <string>

#include "text/quantities.h"

namespace roost::text {

/// "8180M", "8G": for a size that is to be typed, or that format_size() would make look like another.
inline std::string exact_size(std::int64_t count, SizeUnit unit) {
  const char* suffix = unit == SizeUnit::mib ? "MGT" : unit == SizeUnit::kib ? "KMGT" : "BKMGT";
  for (; count != 0 && count % 1024 == 0 && suffix[1] != '\0'; ++suffix) count /= 1024;
  return std::to_string(count) + *suffix;
}

}  // namespace roost::text
