#include "dag/dag.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <unordered_set>

#include "dag/clauses.h"
#include "macro/table.h"

namespace roost::dag {
namespace {

std::uint32_t hash_of(std::string_view name) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>{}(name));
}

}  // namespace

NameIndex::NameIndex(std::size_t most_nodes) : slots_(std::bit_ceil(2 * most_nodes + 1)) {}

std::optional<NodeIndex> NameIndex::find(std::string_view name, const std::vector<Node>& nodes) const {
  const std::uint32_t hash = hash_of(name);
  for (std::size_t place = hash;; ++place) {
    const Slot& slot = slots_[place & (slots_.size() - 1)];
    if (slot.node == vacant) return std::nullopt;
    if (slot.hash == hash && nodes[slot.node].name == name) return slot.node;
  }
}

void NameIndex::add(std::string_view name, NodeIndex node) {
  const std::uint32_t hash = hash_of(name);
  std::size_t place = hash;
  while (slots_[place & (slots_.size() - 1)].node != vacant) ++place;
  slots_[place & (slots_.size() - 1)] = {hash, node};
}

std::vector<Variable> Dag::variables(const Node& node) const {
  std::vector<Variable> all;
  for (const Line& line : node.variable_lines) add_variables(line, settings, all);

  std::vector<Variable> kept;
  std::unordered_set<std::string_view, macro::NameHash, macro::NameEqual> later;
  for (const Variable& variable : all | std::views::reverse) {
    if (later.insert(variable.name).second) kept.push_back(variable);
  }
  std::ranges::reverse(kept);
  return kept;
}

}  // namespace roost::dag
