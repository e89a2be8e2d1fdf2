#pragma once

#include <span>
#include <string_view>

namespace roost::torque {

int pbsnodes(std::span<const std::string_view> arguments);

}  // namespace roost::torque
