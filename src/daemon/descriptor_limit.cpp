#include "daemon/descriptor_limit.h"

#include <sys/resource.h>

#include <algorithm>

namespace roost::daemon {

std::size_t most_commands_per_user() {
  constexpr rlim_t usual = 4096, least_shares = 4;
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min(usual, descriptors.rlim_cur / least_shares);
}

}  // namespace roost::daemon
