#include "config/address.h"

#include <algorithm>
#include <stdexcept>

#include <arpa/inet.h>
#include <fmt/core.h>

#include "text/strings.h"

namespace roost::config {
namespace {

constexpr std::size_t longest_host = 253;
/// As much as the kernel allows a host name, and a certificate its common name.
constexpr std::size_t longest_node_name = 64;

bool is_alphanumeric(char c) { return text::is_letter(c) || text::is_digit(c); }
bool is_name_character(char c) { return is_alphanumeric(c) || c == '-' || c == '_' || c == '.'; }

bool is_address_of(int family, std::string_view text) {
  in6_addr room{};
  return text.find('\0') == std::string_view::npos &&
         ::inet_pton(family, std::string{text}.c_str(), &room) == 1;
}

void check_host(std::string_view host) {
  if (host.starts_with('[')) {
    if (host.ends_with(']') && is_address_of(AF_INET6, host.substr(1, host.size() - 2))) return;
    throw std::invalid_argument{"what stands in brackets is not an IPv6 address"};
  }
  if (host.find(':') != std::string_view::npos)
    throw std::invalid_argument{"it has more than one colon, and an IPv6 address goes in brackets"};
  if (host.size() > longest_host || !is_alphanumeric(host.front()) ||
      !std::ranges::all_of(host, is_name_character))
    throw std::invalid_argument{"the part before the colon is not a host's name or address"};
  const bool is_numeric = host.find_first_not_of("0123456789.") == std::string_view::npos;
  if (is_numeric && !is_address_of(AF_INET, host))
    throw std::invalid_argument{"an IPv4 address is four numbers from 0 to 255"};
}

}  // namespace

Address parse_address(std::string_view text) {
  if (text.find("://") != std::string_view::npos) throw std::invalid_argument{"it is a URL"};
  if (text::to_number<std::uint16_t>(text)) throw std::invalid_argument{"it has no host"};
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || colon + 1 == text.size() || text.ends_with(']'))
    throw std::invalid_argument{"it has no port"};
  std::string_view host = text.substr(0, colon);
  if (host.empty() || host == "*") host = "0.0.0.0";
  check_host(host);
  const auto port = text::to_number<std::uint16_t>(text.substr(colon + 1));
  if (!port) throw std::invalid_argument{"a port is a number up to 65535"};
  return {std::string{host}, *port};
}

std::optional<std::string> objection_to_node_name(std::string_view name) {
  if (name.empty() || !is_alphanumeric(name.front())) return "a node's name begins with a letter or a digit";
  if (!std::ranges::all_of(name, is_name_character))
    return "a node's name has only letters, digits, `-`, `_` and `.`";
  if (name.size() > longest_node_name)
    return fmt::format("a node's name has {} characters at most", longest_node_name);
  return std::nullopt;
}

}  // namespace roost::config
