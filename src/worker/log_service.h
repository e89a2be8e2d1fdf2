#pragma once

#include <string>

#include "worker/log_writer.h"

namespace roost::worker {

/// Answers the daemon's LogOrder frames with LogReport frames, once every earlier worker has let go of the
/// lock. Returns when the socket has reached its end and what could be written is on disk.
void serve_logs(int socket, const std::string& lock_path, Delays delays = {}, const std::string& home = {});

}  // namespace roost::worker
