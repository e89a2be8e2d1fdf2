#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>

namespace roost::watch {

/// The processes from which all of ours descend, each with its run. A daemon's is 0.
using Forebears = std::map<pid_t, std::uint64_t>;

/// The run of a process that is ours. `parent_of` gives 0 where it cannot say.
template <typename ParentOf>
std::optional<std::uint64_t> run_of(pid_t pid, const Forebears& forebears, const ParentOf& parent_of) {
  constexpr int most_generations = 1000;  // Pids that are used again while we read can make a loop.
  for (int generation = 0; pid > 0 && generation < most_generations; ++generation, pid = parent_of(pid)) {
    if (const auto found = forebears.find(pid); found != forebears.end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace roost::watch
