#pragma once

#include "loop/loop.h"

namespace roost::daemon {

using roost::Callback;
using roost::Descriptor;
using roost::Loop;
using roost::Timer;

}  // namespace roost::daemon
