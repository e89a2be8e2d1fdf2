#pragma once

#include <string>

#include "watch/census.h"

namespace roost::watch {

/// Several nodes of a personal cluster may share a host, each with the part that its settings declare. To
/// count one's jobs against the others would book them twice. On a card they still count, since any of the
/// nodes may offer that.
///
/// Returns the keepers and supervisors, as of the last count, of our user's homes that have the file `mark`.
Forebears neighbours_in(const Census& census, const ProcessTable& table, const std::string& mark);

}  // namespace roost::watch
