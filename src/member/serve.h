#pragma once

#include "config/home.h"
#include "daemon/startup.h"

namespace roost::member {

/// Serves the home until it is told to stop, or returns at once if another daemon serves it: as a node while
/// the home belongs to another machine's pool, and otherwise as a controller.
void serve(const Home& home, daemon::StartupOptions options);

}  // namespace roost::member
