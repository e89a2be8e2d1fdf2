#include "client/cards.h"

#include <algorithm>

#include <fmt/core.h>

namespace roost::client {

using protocol::Card;

bool has_real_cards(const protocol::PoolInfo& pool) {
  return std::ranges::any_of(pool.nodes(), [](const protocol::PoolInfo::NodeStatus& status) {
    return std::ranges::any_of(status.node().cards(), is_real);
  });
}

const Card* find_card(const protocol::Node& node, std::string_view id) {
  const auto found = std::ranges::find(node.cards(), id, &Card::id);
  return found == node.cards().end() ? nullptr : &*found;
}

std::string card_label(const protocol::Node& node, std::string_view id) {
  const Card* card = find_card(node, id);
  if (card == nullptr || !is_real(*card) || !card->uuid().starts_with(id)) return std::string{id};
  if (!is_slice(*card)) return std::to_string(card->index());
  int earlier = 0;
  for (const Card& other : node.cards()) {
    if (&other == card) break;
    if (is_slice(other) && other.index() == card->index()) ++earlier;
  }
  return fmt::format("{}:{}", card->index(), earlier);
}

const protocol::Node& node_named(const protocol::PoolInfo& pool, std::string_view name) {
  for (const protocol::PoolInfo::NodeStatus& status : pool.nodes()) {
    if (status.node().name() == name) return status.node();
  }
  return protocol::Node::default_instance();
}

}  // namespace roost::client
