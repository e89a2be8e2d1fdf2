#pragma once

#include <string>

#include "model/time.h"
#include "protocol/explanation.pb.h"

namespace roost::client {

/// When a waiting job should start, or what has to happen first: "it should start in about 25m (at 15:40)".
std::string outlook(const protocol::Explanation& why, Time now);

/// Whether that gives `expected_start`. It does not for what passes when nobody can tell.
bool has_forecast(const protocol::Explanation& why);

}  // namespace roost::client
