#pragma once

#include <sys/socket.h>

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.h"

// TCP addresses. What is thrown here is a sentence for the user.
namespace roost::link {

struct Endpoint {
  /// A name, a number without brackets, or `*`.
  std::string host;
  std::uint16_t port = 0;

  auto operator<=>(const Endpoint&) const = default;
};

/// Takes `host:port` and `[::1]:port`.
Endpoint parse_endpoint(std::string_view text);
std::string to_text(const Endpoint& endpoint);

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  /// In numbers and without a zone. An IPv4 address looks the same whichever kind of socket it came to.
  Endpoint endpoint() const;
};

/// Blocks, and finds one at least.
std::vector<SocketAddress> resolve(const Endpoint& endpoint);

struct Listeners {
  std::vector<os::File> sockets;
  /// The kernel's choice, if 0 was asked for.
  std::uint16_t port = 0;
};

Listeners listen_on(const Endpoint& endpoint);

}  // namespace roost::link
