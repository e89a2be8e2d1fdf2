#pragma once

#include "daemon/loop.h"

// All of roost-link's own code runs on one event loop, which is of the daemon's kind.
namespace roost::link {

using daemon::Callback;
using daemon::Descriptor;
using daemon::Loop;
using daemon::Timer;

}  // namespace roost::link
