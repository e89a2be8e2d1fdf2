#pragma once

#include <algorithm>

#include "protocol/client.pb.h"

namespace roost::protocol {

/// Whether the request is for selected jobs in that phase.
inline bool is_wanted(const Act& request, Phase phase) {
  if (request.only_phases().empty()) return request.verb() != Act::RETRY || phase == FAILED;
  return std::ranges::count(request.only_phases(), phase) > 0;
}

}  // namespace roost::protocol
