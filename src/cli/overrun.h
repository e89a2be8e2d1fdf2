#pragma once

#include <optional>
#include <string>

#include "model/ids.h"
#include "protocol/job.pb.h"

namespace roost::cli {

/// A job that is held because it ran out of memory, scratch space or its share of a card.
struct Overrun {
  enum class Of { memory, disk, gpu_memory };

  Of of = Of::memory;
  /// "out of memory: its limit was 100 MiB, and its peak 100 MiB"
  std::string reason;
  /// The request that the pool suggests, such as "200M". Empty if more would not help, or there is no more.
  std::string next_request;

  /// "roost release --memory 200M 12.3"
  std::string command(JobId id) const;
};

std::optional<Overrun> overrun_of(const protocol::JobRecord& record);

}  // namespace roost::cli
