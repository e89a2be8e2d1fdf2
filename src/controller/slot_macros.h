#pragma once

#include "classad/ad.h"
#include "model/time.h"

namespace roost::controller {

/// Fills in `$$(Name)`, `$$(Name:default)` and `$$([expression])` in the job's strings, from the slot that it
/// got. Throws std::runtime_error for one that has no value.
void expand_slot_macros(classad::Ad& job, const classad::Ad& slot, Time now);

/// The same, in `Out` and `Err` alone.
void expand_slot_macros_in_output(classad::Ad& job, const classad::Ad& slot, Time now);

}  // namespace roost::controller
