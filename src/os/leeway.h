#pragma once

#include <sys/types.h>

#include <string_view>

namespace roost::os {

/// How another process's hard limits and priority compare with ours.
struct Leeway {
  /// The first in which we have more, such as "limit on open files". Empty if there is none.
  std::string_view we_have_more;
  bool it_has_more = false;
};

Leeway compare_leeway(pid_t other);

}  // namespace roost::os
