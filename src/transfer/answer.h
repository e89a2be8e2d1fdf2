#pragma once

#include "call/call.h"

namespace roost::transfer {

/// Serves a FILES or OUTPUT call until the caller hangs up. It trusts the Brief, and nothing that the caller
/// says.
void answer(call::Incoming incoming);

}  // namespace roost::transfer
