#pragma once

#include "config/home.h"

namespace roost::daemon {

struct StartupOptions {
  /// Serve a store whose runs were started under another host name.
  bool take_over = false;
};

/// Serves the pool until it is told to stop, or returns at once if another daemon serves it. In a personal
/// pool, standard error gets warnings about the configuration, and becomes roostd.log once commands can
/// connect.
void serve(const Home& home, StartupOptions options);

}  // namespace roost::daemon
