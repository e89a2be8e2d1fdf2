#pragma once

#include <span>
#include <string_view>

namespace roost::torque {

int qstat(std::span<const std::string_view> arguments);
int qselect(std::span<const std::string_view> arguments);
int qmgr(std::span<const std::string_view> arguments);

}  // namespace roost::torque
