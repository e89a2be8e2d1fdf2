#pragma once

#include "daemon/tenure.h"

namespace roost::daemon {

struct StartupOptions {
  /// Serve a store whose runs were started under another host name.
  bool take_over = false;
};

/// Serves the home's own pool until it is told to stop, or has joined another.
Sequel serve_as_controller(Tenure& tenure, Premises premises, StartupOptions options);

}  // namespace roost::daemon
