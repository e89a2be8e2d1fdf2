#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "os/shared_install.h"

// The keeper's side of a shared install. What widens its power comes from root's files, never from the
// daemon.
namespace roost::keeper {

/// Makes the system pool's folders and its marker, and returns the daemon's account. Throws unless we are
/// root.
uid_t prepare_shared_install();

/// The words of the last `NAME = words` line of the system pool's roost.conf. Privileged code runs no parser,
/// so macros, conditionals and includes mean nothing here.
std::vector<std::string> plain_setting(std::string_view name);

}  // namespace roost::keeper
