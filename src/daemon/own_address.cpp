#include "daemon/own_address.h"

#include <ifaddrs.h>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <system_error>
#include <tuple>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <net/if.h>
#include <netinet/in.h>

#include "os/file.h"
#include "os/identity.h"
#include "text/strings.h"

namespace roost::daemon {
namespace {

constexpr const char* loopback = "127.0.0.1";

/// The kernel lists the preferred route first.
std::string default_interface() try {
  constexpr std::size_t interface = 0, mask = 7;
  const std::string routes = os::read_file("/proc/net/route");
  for (const std::string_view line : text::split(routes, "\n")) {
    const std::vector<std::string_view> columns = text::split(line, "\t ");
    if (columns.size() > mask && columns[mask] == "00000000") return std::string{columns[interface]};
  }
  return {};
} catch (const std::system_error&) {
  return {};
}

std::optional<std::string> as_host(const sockaddr& address, bool takes_ipv6) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (address.sa_family == AF_INET)
    return ::inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in&>(address).sin_addr, text.data(),
                       text.size());
  if (address.sa_family != AF_INET6 || !takes_ipv6) return std::nullopt;
  const in6_addr& six = reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
  if (IN6_IS_ADDR_LINKLOCAL(&six)) return std::nullopt;
  return fmt::format("[{}]", ::inet_ntop(AF_INET6, &six, text.data(), text.size()));
}

/// The best first.
std::vector<std::string> own_hosts(bool takes_ipv6) {
  ifaddrs* first = nullptr;
  std::ignore = ::getifaddrs(&first);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list{first, ::freeifaddrs};
  const std::string preferred = default_interface();
  std::multimap<std::tuple<bool, bool, bool>, std::string> by_drawbacks;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    if (const auto host = as_host(*each->ifa_addr, takes_ipv6)) {
      by_drawbacks.emplace(std::tuple{each->ifa_name != preferred, (each->ifa_flags & IFF_RUNNING) == 0,
                                      each->ifa_addr->sa_family != AF_INET},
                           *host);
    }
  }
  std::vector<std::string> hosts;
  hosts.reserve(by_drawbacks.size());
  for (const auto& [drawbacks, host] : by_drawbacks) hosts.push_back(host);
  return hosts;
}

}  // namespace

config::Address dialable(config::Address listen) {
  if (!listen.is_wildcard()) return listen;
  const std::vector<std::string> hosts = own_hosts(listen.host.starts_with('['));
  listen.host = hosts.empty() ? loopback : hosts.front();
  return listen;
}

std::vector<std::string> all_dialable(const config::Address& listen) {
  constexpr std::size_t most_interfaces = 6;
  if (!listen.is_wildcard()) return {listen.text()};
  std::vector<std::string> addresses = own_hosts(listen.host.starts_with('['));
  addresses.resize(std::min(addresses.size(), most_interfaces));
  if (!addresses.empty()) addresses.push_back(os::host_name());
  addresses.emplace_back(loopback);
  for (std::string& host : addresses) host = config::Address{host, listen.port}.text();
  return addresses;
}

protocol::Node with_address(protocol::Node node, const std::string& listen) {
  if (listen.empty()) return node;
  const config::Address address = dialable(config::parse_address(listen));
  const std::string& host = address.host;
  node.set_address(host.starts_with('[') ? host.substr(1, host.size() - 2) : host);
  return node;
}

bool is_loopback(const std::string& address) {
  return address.starts_with("127.") || address.starts_with("::ffff:127.") || address == "::1" ||
         address == "[::1]";
}

}  // namespace roost::daemon
