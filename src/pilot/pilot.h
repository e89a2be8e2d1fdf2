#pragma once

#include <span>
#include <string>

#include "os/embedded.h"

// The job that another cluster runs for an allocation. It carries the programs of a node, and stays the
// ancestor of all that they start, since that is how some clusters tell what belongs to a job.
namespace roost::pilot {

using Cargo = std::span<const os::EmbeddedFile>;

struct Ending {
  bool is_failure = false;
  /// A sentence without its full stop.
  std::string why;
};

/// Uses up the ticket's file. When this returns or throws, no process or file of the allocation's is left.
Ending serve(Cargo cargo, const std::string& ticket_file);

/// Throws, with the reason, unless all of the cargo can run on this machine.
void check(Cargo cargo);

}  // namespace roost::pilot
