#pragma once

#include "client/suspect.h"

namespace roost::client {

/// Requests that book something else than they say.
void check_requests(const Suspect& job);
/// Expressions that will never be true, for their quotes or a mistyped name.
void check_conditions(const Suspect& job);
/// Attributes that would steer roost, but for a slip in their names.
void check_attribute_names(const Suspect& job);

}  // namespace roost::client
