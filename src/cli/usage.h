#pragma once

#include "cli/json.h"
#include "client/usage.h"

namespace roost::cli {

/// "5210.40", "0.0028"
std::string format_hours(double seconds);
/// "8%". Empty for a part of nothing.
std::string format_percent(double part, double whole);

/// An element of `roost usage --json`.
Json usage_json(const client::Usage& usage, const client::Usage::Row& row);

}  // namespace roost::cli
