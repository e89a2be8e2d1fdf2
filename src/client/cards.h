#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/client.pb.h"

namespace roost::client {

/// Whether the driver knows it. Of one that is only declared, nothing can be seen.
inline bool is_real(const protocol::Card& card) { return !card.uuid().empty(); }
inline bool is_slice(const protocol::Card& card) { return card.uuid().starts_with("MIG-"); }
bool has_real_cards(const protocol::PoolInfo& pool);

/// Null if the node has none of this id.
const protocol::Card* find_card(const protocol::Node& node, std::string_view id);

/// What people call a card, since nobody reads a UUID: its number in nvidia-smi, "1:0" for the first slice of
/// card 1, or the name under which it was declared. For a card that is gone, it is the id.
std::string card_label(const protocol::Node& node, std::string_view id);

/// For a demand on the cards such as "Capability >= GPUsMinCapability": the submit command that made it.
std::optional<std::string_view> command_behind(std::string_view demand);
/// For one such as "GlobalMemoryMb >= 8192": the MiB.
std::optional<std::int64_t> memory_demanded(std::string_view demand);

/// One with nothing in it if the pool has none of this name.
const protocol::Node& node_named(const protocol::PoolInfo& pool, std::string_view name);

}  // namespace roost::client
