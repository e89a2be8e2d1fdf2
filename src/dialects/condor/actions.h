#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_rm
int remove_jobs(std::span<const std::string_view> arguments);

/// condor_hold
int hold_jobs(std::span<const std::string_view> arguments);

/// condor_release
int release_jobs(std::span<const std::string_view> arguments);

/// condor_suspend
int suspend_jobs(std::span<const std::string_view> arguments);

/// condor_continue
int continue_jobs(std::span<const std::string_view> arguments);

}  // namespace roost::condor
