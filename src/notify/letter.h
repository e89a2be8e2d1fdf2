#pragma once

#include <span>
#include <string>

#include "notify/details.h"
#include "protocol/notice.pb.h"

namespace roost::notify {

/// Both parts are harmless in a terminal.
struct Letter {
  std::string subject, text;
};

Letter write_letter(const protocol::Notice& notice, const Details& details);
/// A line for each.
Letter write_digest(std::span<const protocol::Notice> notices);

/// "started", "ended", "held", "suspended" or "requeued".
std::string_view event_name(const protocol::Notice& notice);
/// As `roost show` has it.
std::string_view state_of(const protocol::Notice& notice);

}  // namespace roost::notify
