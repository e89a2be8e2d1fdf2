#include "client/network.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>
#include <vector>

#include <arpa/inet.h>
#include <net/if.h>

#include "os/error.h"
#include "os/file.h"
#include "os/identity.h"
#include "text/strings.h"

namespace roost::client {
namespace {

std::string numeric(const sockaddr& address) {
  std::array<char, NI_MAXHOST> host{};
  const socklen_t size = address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  ::getnameinfo(&address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return host.data();
}

std::vector<std::string> resolve(const std::string& host) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, &wanted, &first) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, ::freeaddrinfo};
  std::vector<std::string> addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next)
    addresses.push_back(numeric(*each->ai_addr));
  return addresses;
}

std::string interface_of_default_route() {
  constexpr const char* routes = "/proc/net/route";
  if (::access(routes, R_OK) != 0) return "";
  const std::string table = os::read_file(routes);
  for (const std::string_view line : text::split(table, "\n")) {
    const std::vector<std::string_view> fields = text::split(line, "\t");
    if (fields.size() > 1 && fields[1] == "00000000") return std::string{fields[0]};
  }
  return "";
}

/// Those of IPv4 that are up, without loopback. The default route's come first, and so not a container
/// bridge's.
std::vector<std::string> own_addresses() {
  ifaddrs* first = nullptr;
  os::check(::getifaddrs(&first), "getifaddrs");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, ::freeifaddrs};
  const std::string main_interface = interface_of_default_route();
  std::vector<std::string> main, others;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET) continue;
    if ((each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    (each->ifa_name == main_interface ? main : others).push_back(numeric(*each->ifa_addr));
  }
  main.insert(main.end(), others.begin(), others.end());
  return main;
}

}  // namespace

std::string own_host_for_others() {
  const std::vector<std::string> own = own_addresses();
  if (own.empty()) return "localhost";
  const std::string name = os::host_name();
  return std::ranges::find_first_of(own, resolve(name)) != own.end() ? name : own.front();
}

std::uint16_t free_port() {
  constexpr unsigned first = 20'000, count = 10'000;
  // On a login node, other people's pools have ports too, and keep no hold on them while they are stopped.
  const auto start = static_cast<unsigned>(::getpid()) + ::getuid();
  for (unsigned tried = 0; tried < count; ++tried) {
    const auto port = static_cast<std::uint16_t>(first + (start + tried) % count);
    const os::File socket{os::check(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
    const sockaddr_in any{.sin_family = AF_INET, .sin_port = htons(port)};
    if (::bind(socket.fd(), reinterpret_cast<const sockaddr*>(&any), sizeof any) == 0) return port;
  }
  throw std::runtime_error{"no TCP port is free; choose one with --listen"};
}

bool is_loopback(const config::Address& address) {
  // roost-link does not take the machine's own name for loopback, whatever /etc/hosts says.
  const std::string host = text::lower(address.host);
  return host.starts_with("127.") || host == "[::1]" || host == "localhost" || host.starts_with("localhost.");
}

}  // namespace roost::client
