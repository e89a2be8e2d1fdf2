#pragma once

#include <chrono>
#include <optional>

#include "cli/selection.h"

namespace roost::cli {

struct WaitOptions {
  std::optional<std::chrono::seconds> timeout;
  /// Whether to wait for held jobs to be released.
  bool through_holds = false;
  bool json = false;
};

/// All that `roost wait` does once it knows the jobs. Returns its exit status.
int wait_and_report(client::Pool& pool, const Selection& selection, const WaitOptions& options);

}  // namespace roost::cli
