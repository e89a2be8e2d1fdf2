#pragma once

namespace roost::os {

/// Tells systemd, if it started us, that we are ready. This is the datagram of sd_notify(3), whose library is
/// too large for privileged code.
void notify_ready();

}  // namespace roost::os
