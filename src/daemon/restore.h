#pragma once

#include <string>

#include "config/home.h"

namespace roost::daemon {

/// Throws, with a message that is ready to print, unless the file is a backup that restore() could use.
void check_backup(const std::string& file);

/// Makes the home the controller of the pool in the backup, and returns what its administrator should know.
/// No daemon may be serving it. A refusal is thrown, and changes nothing.
std::string restore(const Home& home, const std::string& file);

}  // namespace roost::daemon
