#include "launch/process_state.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

namespace roost::launch {

ProcessState capture_process_state() {
  ProcessState state;
  state.set_umask(::umask(0));  // There is no call that only reads it.
  ::umask(state.umask());
  state.set_nice(::getpriority(PRIO_PROCESS, 0));
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0) continue;
    auto& entry = *state.add_limits();
    entry.set_resource(resource);
    entry.set_soft(limit.rlim_cur);
    entry.set_hard(limit.rlim_max);
  }
  return state;
}

void apply_process_state(const ProcessState& state) {
  ::umask(state.umask());
  ::setpriority(PRIO_PROCESS, 0, state.nice());
  for (const auto& entry : state.limits()) {
    rlimit limit{entry.soft(), entry.hard()};
    if (::setrlimit(entry.resource(), &limit) == 0 || ::getrlimit(entry.resource(), &limit) != 0) continue;
    limit.rlim_cur = std::min<rlim_t>(entry.soft(), limit.rlim_max);
    ::setrlimit(entry.resource(), &limit);
  }
}

}  // namespace roost::launch
