#pragma once

#include <span>
#include <string>

namespace roost::ranks {

/// What a gang's other runs do: take roost-rsh's sessions, until they are stopped. The commands descend from
/// the run, which confines them, counts their use and ends them.
///
/// If there is a `program`, this process becomes that, and one beside it takes the sessions.
[[noreturn]] void serve_sessions(std::span<const std::string> program);

}  // namespace roost::ranks
