#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "simulator/workload.h"

namespace roost::simulator {

struct Log {
  Workload workload;
  /// The header's MaxProcs, or else its MaxNodes.
  std::optional<std::int64_t> cpus;
};

/// Reads a log in Standard Workload Format. Its jobs ask for memory only if `counts_memory`.
Log read_swf(const std::string& path, bool counts_memory);

}  // namespace roost::simulator
