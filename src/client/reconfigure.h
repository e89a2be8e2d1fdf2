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

/// Returns the warnings of roost.conf, ready to print, and throws if it is refused. Needs no daemon.
std::string check_settings(const Home& home);

/// Has the daemon read roost.conf again, and starts none. Throws if the file is refused.
Reconfiguration reconfigure(const Home& home);

}  // namespace roost::client
