#pragma once

#include <string_view>

#include "text/strings.h"

namespace roost {

/// "gpu1" for "gpu1.lab.org".
inline std::string_view short_host_name(std::string_view name) { return name.substr(0, name.find('.')); }

/// Letter case does not count, and a short name stands for any full one that begins with it.
inline bool is_same_host(std::string_view one, std::string_view other) {
  return text::equal_ignoring_case(one, other) || text::equal_ignoring_case(short_host_name(one), other) ||
         text::equal_ignoring_case(one, short_host_name(other));
}

}  // namespace roost
