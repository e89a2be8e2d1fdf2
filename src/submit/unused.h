#pragma once

#include <vector>

#include "macro/diagnostic.h"
#include "submit/reading.h"

// Lines that will not do what their author expects.
namespace roost::submit {

/// Keys and queue variables that nothing uses. `read` is what making the jobs has looked up.
std::vector<macro::Diagnostic> find_unused(const Reading& reading, const NameSet& read);

/// Commands that roost does not act on. Those that a job cannot do without are errors.
std::vector<macro::Diagnostic> find_unsupported(const Reading& reading, const NameSet& read);

}  // namespace roost::submit
