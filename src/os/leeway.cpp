#include "os/leeway.h"

#include <sys/resource.h>

#include <array>
#include <cerrno>
#include <utility>

namespace roost::os {

Leeway compare_leeway(pid_t other) {
  static constexpr auto limits = std::to_array<std::pair<__rlimit_resource, std::string_view>>(
      {{RLIMIT_CPU, "limit on CPU time"},
       {RLIMIT_FSIZE, "limit on file size"},
       {RLIMIT_DATA, "limit on data size"},
       {RLIMIT_STACK, "limit on stack size"},
       {RLIMIT_CORE, "limit on core files"},
       {RLIMIT_NOFILE, "limit on open files"},
       {RLIMIT_AS, "limit on virtual memory"},
       {RLIMIT_NPROC, "limit on processes"},
       {RLIMIT_MEMLOCK, "limit on locked memory"}});
  Leeway leeway;
  const auto compare = [&](auto ours, auto its, std::string_view what) {
    if (ours > its && leeway.we_have_more.empty()) leeway.we_have_more = what;
    leeway.it_has_more |= its > ours;
  };
  for (const auto& [resource, what] : limits) {
    rlimit ours{}, its{};
    if (::getrlimit(resource, &ours) != 0 || ::prlimit(other, resource, nullptr, &its) != 0) return {};
    compare(ours.rlim_max, its.rlim_max, what);
  }
  errno = 0;
  const int its_niceness = ::getpriority(PRIO_PROCESS, other);
  // A daemon goes to 0 if it may, so only one that is stuck above that has less to give.
  if (errno == 0 && its_niceness > 0) compare(-::getpriority(PRIO_PROCESS, 0), -its_niceness, "niceness");
  return leeway;
}

}  // namespace roost::os
