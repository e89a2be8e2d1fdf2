#include "client/cards.h"

#include <algorithm>

#include <fmt/core.h>

#include "submit/commands.h"
#include "text/strings.h"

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

std::optional<std::string_view> command_behind(std::string_view demand) {
  const std::string_view attribute = demand.substr(demand.rfind(' ') + 1);
  const auto spelling = attribute.starts_with("GPUsM") ? submit::find_command(attribute) : std::nullopt;
  return spelling ? std::optional{spelling->command->name} : std::nullopt;
}

std::optional<std::int64_t> memory_demanded(std::string_view demand) {
  constexpr std::string_view start = "GlobalMemoryMb >= ";
  return demand.starts_with(start) ? text::to_number<std::int64_t>(demand.substr(start.size()))
                                   : std::nullopt;
}

const protocol::Node& node_named(const protocol::PoolInfo& pool, std::string_view name) {
  for (const protocol::PoolInfo::NodeStatus& status : pool.nodes()) {
    if (status.node().name() == name) return status.node();
  }
  return protocol::Node::default_instance();
}

}  // namespace roost::client
