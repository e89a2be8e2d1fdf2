#pragma once

#include "loop/loop.h"

namespace roost::link {

/// Lets go of what an idle node has no use for, once this has not been called for a moment.
void shrink_when_quiet(Loop& loop);

}  // namespace roost::link
