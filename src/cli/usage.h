#pragma once

#include "cli/json.h"
#include "client/usage.h"

namespace roost::cli {

/// An element of `roost usage --json`.
Json usage_json(const client::Usage& usage, const client::Usage::Row& row);

}  // namespace roost::cli
