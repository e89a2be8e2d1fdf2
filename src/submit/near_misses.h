#pragma once

#include <span>
#include <string>
#include <vector>

#include "macro/diagnostic.h"
#include "submit/reading.h"

// Names that are most likely slips for others. `resources` are those that the pool declares.
namespace roost::submit {

/// A `request_mem` that the file refers to is a macro of its own, and no request for a resource `mem` that no
/// machine has. This marks such macros in the submissions, so call it before making any job.
void spare_own_macros(Reading& reading, std::span<const std::string> resources);

/// Throws macro::Error for a key that nothing uses and that is a slip for a command or a request.
/// `read` is what making the jobs has looked up.
void refuse_near_misses(const Reading& reading, const NameSet& read, std::span<const std::string> resources);

/// Warnings for references such as `$(Proces)`, which come to nothing and are close to a name that would not.
std::vector<macro::Diagnostic> find_mistyped_references(const Reading& reading);

}  // namespace roost::submit
