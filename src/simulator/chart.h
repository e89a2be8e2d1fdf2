#pragma once

#include <string>

#include "simulator/report.h"

namespace roost::simulator {

/// An SVG of what was in use and how many jobs waited, over time and by user.
std::string draw_chart(const Report& report);

}  // namespace roost::simulator
