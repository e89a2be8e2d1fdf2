#pragma once

#include <string>
#include <string_view>

#include "model/ids.h"

// Notices go through the outbox like the records of event logs, under these in place of a log's full path.
// Those of one lane are delivered in order, and wait for no other lane.
namespace roost::protocol {

inline constexpr std::string_view mail_lane = "mail";

inline std::string command_lane(SetId set) { return std::string{"command "}.append(std::to_string(set)); }

}  // namespace roost::protocol
