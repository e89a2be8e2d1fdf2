#pragma once

#include <string>

#include "link/endpoint.h"
#include "loop/loop.h"
#include "protocol/pipe.pb.h"

namespace roost::link {

/// Makes this node a member, and returns once its key and certificate are in `state`. The `secret` is the
/// token's text. It runs the loop meanwhile. What it returns may be a refusal; for any other failure it
/// throws a sentence for the user.
protocol::Opened join(Loop& loop, const std::string& state, const Endpoint& controller,
                      protocol::Enrol enrol);

}  // namespace roost::link
