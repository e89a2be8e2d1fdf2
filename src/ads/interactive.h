#pragma once

// The attributes of a job whose program talks to a person. It starts when the first client attaches, on a
// terminal or on pipes as that one likes, and its In, Out and Err go unused.
namespace roost::ads {

/// A boolean.
inline constexpr const char* interactive_job = "InteractiveJob";
/// In seconds. The pool's INTERACTIVE_IDLE_LIMIT holds too.
inline constexpr const char* idle_limit = "InteractiveIdleLimit";

}  // namespace roost::ads
