#pragma once

#include <memory>

#include "link/transport.h"
#include "os/file.h"

namespace roost::link {

/// Passes bytes both ways until either end has closed. Neither end is read faster than the other takes it.
///
/// On the stream, an empty message says that no more bytes will come, and a second that the socket has closed
/// altogether. Its receiver ends the stream, since only that side knows that everything has arrived.
void relay(Loop& loop, os::File socket, std::shared_ptr<Stream> stream);

}  // namespace roost::link
