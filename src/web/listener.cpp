#include "web/listener.h"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>

#include "os/error.h"
#include "text/strings.h"

namespace roost::web {
namespace {

std::runtime_error failure(const config::Address& address, std::string_view why) {
  return std::runtime_error{fmt::format("cannot listen on {}: {}", address.text(), why)};
}

}  // namespace

os::File listen_on(const config::Address& address, int spare_ports) {
  const bool is_ipv6 = address.host.starts_with('[');
  const std::string host = is_ipv6 ? address.host.substr(1, address.host.size() - 2) : address.host;
  const addrinfo wanted{.ai_family = is_ipv6 ? AF_INET6 : AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = ::getaddrinfo(host.c_str(), std::to_string(address.port).c_str(), &wanted, &found))
    throw failure(address, ::gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{found, ::freeaddrinfo};

  os::File socket{::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  // Otherwise the port stays taken for a minute after a restart.
  constexpr int reuses_address = 1;
  if (socket &&
      ::setsockopt(socket.fd(), SOL_SOCKET, SO_REUSEADDR, &reuses_address, sizeof reuses_address) == 0 &&
      ::bind(socket.fd(), found->ai_addr, found->ai_addrlen) == 0 && ::listen(socket.fd(), SOMAXCONN) == 0)
    return socket;
  if (errno == EADDRINUSE && spare_ports > 0)
    return listen_on({address.host, static_cast<std::uint16_t>(address.port + 1)}, spare_ports - 1);
  if (errno == EADDRINUSE)
    throw failure(address, "the port is in use. Give another with --port N; --port 0 takes any free one.");
  throw failure(address,
                errno == EADDRNOTAVAIL ? "that is no address of this machine" : std::strerror(errno));
}

config::Address local_address(int socket) {
  sockaddr_storage room{};
  auto* address = reinterpret_cast<sockaddr*>(&room);
  socklen_t size = sizeof room;
  os::check(::getsockname(socket, address, &size), "getsockname");
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> service{};
  ::getnameinfo(address, size, host.data(), host.size(), service.data(), service.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  const std::uint16_t port = text::to_number<std::uint16_t>(service.data()).value_or(0);
  const std::string_view digits = host.data();
  if (digits.find('.') == std::string_view::npos) return {fmt::format("[{}]", digits), port};
  return {std::string{digits.substr(digits.rfind(':') + 1)}, port};
}

}  // namespace roost::web
