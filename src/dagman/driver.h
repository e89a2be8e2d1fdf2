#pragma once

#include <span>
#include <string_view>

namespace roost::dagman {

/// roost-dag: runs a DAG to its end as a job of the pool's, and returns the exit status.
///
/// It has no orderly way to pause. A hold or a shutdown kills it like a crash, and its next run carries on.
int run_driver(std::span<const std::string_view> arguments);

}  // namespace roost::dagman
