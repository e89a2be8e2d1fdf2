#include "link/endpoint.h"

#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>
#include <netinet/in.h>

#include "text/printable.h"
#include "text/strings.h"

namespace roost::link {
namespace {

using namespace std::chrono_literals;

bool is_host(std::string_view host, bool is_bracketed) {
  const std::string_view marks = is_bracketed ? ":.%-_" : ".-_";
  return !host.empty() && std::ranges::all_of(host, [&](char c) {
    return text::is_letter(c) || text::is_digit(c) || marks.find(c) != std::string_view::npos;
  });
}

std::string_view first_label(std::string_view name) { return name.substr(0, name.find('.')); }

/// Debian's /etc/hosts gives a machine's own name the address 127.0.1.1, and some others give it 127.0.0.1.
/// Whoever writes that name means the address by which other machines know it.
bool is_own_name_in_disguise(const std::string& host, const SocketAddress& address) {
  const Endpoint endpoint = address.endpoint();
  const std::string& number = endpoint.host;
  if (host == number || first_label(number) != "127" || host.starts_with("localhost")) return false;
  std::array<char, 256> own{};
  ::gethostname(own.data(), own.size() - 1);
  return number == "127.0.1.1" || text::equal_ignoring_case(first_label(host), first_label(own.data()));
}

std::vector<SocketAddress> addresses_to_listen_on(const Endpoint& endpoint) {
  if (endpoint.host != "*") {
    const auto is_disguise = [&](const auto& one) { return is_own_name_in_disguise(endpoint.host, one); };
    auto addresses = resolve(endpoint);
    if (std::ranges::none_of(addresses, is_disguise)) return addresses;
  }
  const bool has_ipv6{os::File{::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)}};
  return resolve({has_ipv6 ? "::" : "0.0.0.0", endpoint.port});
}

/// Returns 0, or the errno.
int add_listener(Listeners& listeners, SocketAddress address) {
  os::File socket{::socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  if (!socket) return errno;
  const int yes = 1;
  const int no = 0;
  ::setsockopt(socket.fd(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  ::setsockopt(socket.fd(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
  // Both families have the port in the same place.
  reinterpret_cast<sockaddr_in*>(address.get())->sin_port = htons(listeners.port);
  if (::bind(socket.fd(), address.get(), address.size) < 0 || ::listen(socket.fd(), SOMAXCONN) < 0 ||
      ::getsockname(socket.fd(), address.get(), &address.size) < 0)
    return errno;
  listeners.port = address.endpoint().port;
  listeners.sockets.push_back(std::move(socket));
  return 0;
}

std::string why_not_listening(int error) {
  switch (error) {
    case EADDRINUSE: return "another program uses that port";
    case EADDRNOTAVAIL: return "that is not an address of this machine";
    case EACCES: return "that port is for root alone; choose one above 1023";
    default: return std::strerror(error);
  }
}

}  // namespace

Endpoint parse_endpoint(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  const auto port = text::to_number<std::uint16_t>(text.substr(colon + 1));
  if (colon != std::string_view::npos && port && (host == "*" || is_host(host, is_bracketed)))
    return {std::string{host}, *port};
  throw std::runtime_error{
      fmt::format("'{}' is not a host and a port, such as head:9620, 10.0.0.1:9620 or [fd00::1]:9620",
                  text::printable(text))};
}

std::string to_text(const Endpoint& endpoint) {
  const bool is_ipv6 = endpoint.host.find(':') != std::string::npos;
  return (is_ipv6 ? "[" + endpoint.host + "]:" : endpoint.host + ":") + std::to_string(endpoint.port);
}

Endpoint SocketAddress::endpoint() const {
  std::array<char, NI_MAXHOST> number{};
  ::getnameinfo(get(), size, number.data(), number.size(), nullptr, 0, NI_NUMERICHOST);
  std::string_view host = number.data();
  constexpr std::string_view mapped = "::ffff:";
  if (host.starts_with(mapped) && host.find('.') != std::string_view::npos) host.remove_prefix(mapped.size());
  return {std::string{host.substr(0, host.find('%'))},
          ntohs(reinterpret_cast<const sockaddr_in*>(get())->sin_port)};
}

std::vector<SocketAddress> resolve(const Endpoint& endpoint) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error =
          ::getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &wanted, &first))
    throw std::runtime_error{
        fmt::format("cannot find the host {}: {}", endpoint.host, ::gai_strerror(error))};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, ::freeaddrinfo};

  std::vector<SocketAddress> addresses;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    SocketAddress address{.size = found->ai_addrlen};
    std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
    // A name may be twice in /etc/hosts.
    if (std::ranges::count(addresses, address.endpoint(), &SocketAddress::endpoint) == 0)
      addresses.push_back(address);
  }
  return addresses;
}

Listeners listen_on(const Endpoint& endpoint) {
  const std::vector<SocketAddress> addresses = addresses_to_listen_on(endpoint);
  // The roost-link of a daemon that has just been killed takes a moment to let go of the port.
  const auto last_try = std::chrono::steady_clock::now() + 1s;
  while (true) {
    Listeners listeners{.port = endpoint.port};
    int error = 0;
    for (const SocketAddress& address : addresses)
      if (error != EADDRINUSE) error = add_listener(listeners, address);
    if (error != EADDRINUSE && !listeners.sockets.empty()) return listeners;
    if (error != EADDRINUSE || std::chrono::steady_clock::now() > last_try)
      throw std::runtime_error{
          fmt::format("cannot listen on {}: {}", to_text(endpoint), why_not_listening(error))};
    std::this_thread::sleep_for(20ms);
  }
}

}  // namespace roost::link
