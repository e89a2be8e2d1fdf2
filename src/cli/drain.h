#pragma once

#include <span>
#include <string_view>

#include "cli/arguments.h"

// `roost drain` and `roost resume`, which are also actions of `roost nodes`.
namespace roost::cli {

inline constexpr Flag drain_reason_flag{"reason", "TEXT", "Why it is drained, for those whose jobs wait", 0,
                                        "message note"};
inline constexpr Flag drain_wait_flag{"wait", "", "Return only when the drain has left no job running", 'w'};
inline constexpr Flag all_nodes_flag{"all", "", "Every machine of the pool", 'a'};

/// No names, without --all, are this machine.
int drain_nodes(const Arguments& arguments, std::span<const std::string_view> names);
int resume_nodes(const Arguments& arguments, std::span<const std::string_view> names);

}  // namespace roost::cli
