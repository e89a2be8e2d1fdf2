#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The first word of a line in a list of nodes.
namespace roost::config {

inline constexpr std::size_t most_listed_nodes = 10'000;

struct NodeNamesError : std::invalid_argument {
  NodeNamesError(std::string_view where, const std::string& message, std::string likely_fix = {})
      : std::invalid_argument{message}, part{where}, fix{std::move(likely_fix)} {}

  /// A view into the word.
  std::string_view part;
  std::string fix;
};

/// `n[08-09,12].lab` is n08.lab, n09.lab and n12.lab. `earlier` is how many nodes the list has already.
/// Throws NodeNamesError.
std::vector<std::string> node_names(std::string_view word, std::size_t earlier);

}  // namespace roost::config
