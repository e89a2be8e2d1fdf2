#pragma once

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

/// One with nothing in it if the pool has none of this name.
const protocol::Node& node_named(const protocol::PoolInfo& pool, std::string_view name);

}  // namespace roost::client
