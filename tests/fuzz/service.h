#pragma once

namespace roost::fuzz {

/// Has a thread answer on the socket of the jail's pool, as roostd would for a Pool that has been filled.
/// Call it before each input: it replaces a pool that the last one has changed.
void serve_fresh_pool();

}  // namespace roost::fuzz
