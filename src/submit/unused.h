#pragma once

#include <span>
#include <string>
#include <vector>

#include "macro/diagnostic.h"
#include "submit/reading.h"

// Lines that will not do what their author expects.
namespace roost::submit {

/// Throws macro::Error for a key that nothing uses and that is a slip for a command, or for a request of one
/// of the pool's `resources`. `read` is what making the jobs has looked up.
void refuse_near_misses(const Reading& reading, const NameSet& read, std::span<const std::string> resources);

/// Other keys and queue variables that nothing uses.
std::vector<macro::Diagnostic> find_unused(const Reading& reading, const NameSet& read);

/// Commands that roost does not act on. Those that a job cannot do without are errors.
std::vector<macro::Diagnostic> find_unsupported(const Reading& reading, const NameSet& read);

}  // namespace roost::submit
