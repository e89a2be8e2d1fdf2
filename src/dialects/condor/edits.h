#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_qedit
int edit_jobs(std::span<const std::string_view> arguments);

/// condor_prio
int set_priority(std::span<const std::string_view> arguments);

}  // namespace roost::condor
