#pragma once

#include <span>
#include <string_view>

namespace roost::condor {

/// condor_submit_dag. The arguments exclude the program's name; the result is the exit status.
int submit_dag(std::span<const std::string_view> arguments);

/// condor_dagman: becomes roost-dag, for tools that write a driver's submit file themselves.
int dagman(std::span<const std::string_view> arguments);

}  // namespace roost::condor
