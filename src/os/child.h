#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

// Programs that we start and then wait for.
namespace roost::os {

struct ChildSetup {
  /// Its descriptors 0 to 3. Where one is -1, it gets whatever exec leaves there.
  int input = -1, output = -1, error = -1, third = -1;
  /// As NAME=VALUE, in place of ours.
  std::optional<std::vector<std::string>> environment;
  /// So that it can be signalled together with its descendants, and cannot read our terminal.
  bool leads_group = false;
};

/// A first word with no slash is looked up in our PATH. Throws std::system_error if it cannot be run.
pid_t spawn(const std::vector<std::string>& command, const ChildSetup& setup = {});

/// Blocks until the child has ended. Returns its status, as waitpid(2) gives it.
int wait_for(pid_t child);

}  // namespace roost::os
