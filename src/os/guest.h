#pragma once

namespace roost::os {

/// Set for daemons that run as a job of another batch system. Their affinity and priorities are then that
/// system's to choose, so shed_inheritance() keeps them.
inline constexpr const char* guest_variable = "ROOST_IS_GUEST";

}  // namespace roost::os
