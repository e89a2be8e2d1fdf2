#pragma once

#include <optional>

#include "cli/arguments.h"
#include "client/pool.h"

// What `roost submit` does with DAG files.
namespace roost::cli {

bool names_dag(const Arguments& arguments);

/// Returns the driver's set, or nothing after a dry run.
std::optional<protocol::SetInfo> submit_dag(const Arguments& arguments, client::Pool& pool);

}  // namespace roost::cli
