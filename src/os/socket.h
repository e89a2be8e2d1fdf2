#pragma once

#include <sys/types.h>

#include <string>
#include <utility>

#include "os/file.h"

// Unix sockets. Their paths may be of any length.
namespace roost::os {

/// Replaces whatever is at the path, so the caller must hold the lock that guards it.
File listen_at(const std::string& path);

/// Returns no file if nobody listens there.
File connect_to(const std::string& path);

/// `type` is SOCK_STREAM or SOCK_DGRAM.
std::pair<File, File> socket_pair(int type);

/// Passes a copy of the descriptor, with one byte. Returns false if the other side has gone.
bool send_file(int socket, int fd);
/// Blocks. Returns no file if the other side has gone.
File receive_file(int socket);

/// The account at the other end, as the kernel vouches for it.
uid_t peer_user(int socket);
/// Likewise the process that listened or connected. 0 if it is out of our sight.
pid_t peer_process(int socket);

}  // namespace roost::os
