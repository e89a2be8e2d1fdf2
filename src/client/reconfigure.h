#pragma once

#include <string>

#include "config/home.h"

namespace roost::client {

struct Reconfiguration {
  /// If not, the file was only checked.
  bool was_running = false;
  /// Ready to print.
  std::string warnings;
};

/// Has the daemon read roost.conf again, and starts none. Throws if the file is refused.
Reconfiguration reconfigure(const Home& home);

}  // namespace roost::client
