#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// How machines are named: where a controller listens, and what a node is called.
namespace roost::config {

struct Address {
  /// An IPv6 address keeps its brackets.
  std::string host;
  std::uint16_t port = 0;

  /// Whether it stands for every interface, and so is nothing that a node could dial.
  bool is_wildcard() const { return host == "0.0.0.0" || host == "[::]"; }
  std::string text() const { return host + ':' + std::to_string(port); }
};

/// Reads `host:port`. A host that is `*` or left out becomes 0.0.0.0. Throws std::invalid_argument with what
/// is wrong, such as "it has no port".
Address parse_address(std::string_view text);

/// What is wrong with a name for a node, if anything.
std::optional<std::string> objection_to_node_name(std::string_view name);

}  // namespace roost::config
