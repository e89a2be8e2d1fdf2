#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "worker/backlog.h"

namespace roost::worker {

struct Appended {
  std::uint64_t end = 0;        // The offset after the last record.
  std::optional<dev_t> volume;  // Absent for a device or a pipe, which has nothing to sync.
};

/// Appends the records of one or more entries to whatever is at `path` now, making a file if nothing is.
/// With `doubtful_from`, an earlier attempt may have put the first of them somewhere past that offset, and
/// only the rest are written. Throws std::system_error, after taking back a record that only half fitted.
Appended append_entries(const std::string& path, std::span<const Entry> entries,
                        std::optional<std::uint64_t> doubtful_from);

}  // namespace roost::worker
