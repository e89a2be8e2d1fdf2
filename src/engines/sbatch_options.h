#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "protocol/overflow.pb.h"

namespace roost::engines {

/// What an outlet asks of sbatch.
struct SbatchOptions {
  /// Its owner's submit arguments, and then its shape.
  std::vector<std::string> words;
  /// How many of them are the owner's.
  std::size_t own_words = 0;
  std::chrono::minutes time{};
  /// From --clusters. The other commands must ask the same one.
  std::optional<std::string> cluster;
  /// It names a QOS, a reservation or several partitions, so that one partition's limits may not bind it.
  bool may_pass_limits = false;
};

/// Throws std::runtime_error for an argument that contradicts the shape, or would make the job no allocation.
SbatchOptions sbatch_options(const protocol::Outlet& outlet);

}  // namespace roost::engines
