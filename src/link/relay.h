#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "link/transport.h"
#include "os/file.h"

namespace roost::link {

/// Makes the socket and the one at the stream's other end behave as if they were joined: bytes, half-closes
/// and closes pass, and a reader that stalls stops its writer. If the stream breaks, the socket is closed.
void relay(Loop& loop, os::File socket, std::shared_ptr<Stream> stream);

/// For a few bytes that are to come out of the other socket before all else.
std::string as_message(std::string_view bytes);

}  // namespace roost::link
