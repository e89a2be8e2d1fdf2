#include "agent/roster.h"

#include <gmock/gmock.h>

namespace roost::agent {
namespace {

using protocol::Card;
using testing::ElementsAre;
using testing::HasSubstr;
using watch::Inventory;

/// For each board, its UUID and then those of its slices. Boards are on the bus in the alphabet's order.
Inventory found(const std::vector<std::vector<std::string>>& boards) {
  Inventory inventory;
  inventory.set_state(Inventory::WORKING);
  for (const auto& uuids : boards) {
    watch::Board& board = *inventory.add_boards();
    board.set_uuid(uuids[0]);
    board.set_address(uuids[0][4]);
    for (std::size_t at = uuids.size() > 1 ? 1 : 0; at < uuids.size(); ++at)
      board.add_cards()->set_uuid(uuids[at]);
  }
  return inventory;
}

std::vector<std::string> names(const std::vector<Card>& cards) {
  std::vector<std::string> all;
  all.reserve(cards.size());
  for (const Card& card : cards)
    all.push_back(card.uuid().empty() ? "" : fmt::format("{} {}", card.index(), card.uuid()));
  return all;
}

TEST(Roster, AVanishedCardKeepsItsPlaceUntilItIsGivenUp) {
  Roster roster{found({{"GPU-b"}, {"GPU-a"}})};
  EXPECT_FALSE(roster.take(found({{"GPU-b"}})));
  EXPECT_THAT(names(roster.cards()), ElementsAre("0 GPU-a", "1 GPU-b"));
  EXPECT_EQ(roster.trouble(roster.cards()), "GPU 0 (GPU-a) has vanished");
  EXPECT_EQ(roster.trouble({}), "");
  EXPECT_THAT(roster.vanished(), ElementsAre("GPU 0 (GPU-a)"));

  const Roster afresh = roster.afresh();
  EXPECT_THAT(names(afresh.cards()), ElementsAre("0 GPU-b"));
  EXPECT_EQ(afresh.trouble(afresh.cards()), "");
}

TEST(Roster, ANewLayoutOfSlicesIsNoTroubleOnceTheNodeHasIt) {
  Roster roster{found({{"GPU-a"}})};
  const std::vector<Card> before = roster.cards();
  EXPECT_TRUE(roster.take(found({{"GPU-a", "MIG-1", "MIG-2"}})));
  EXPECT_THAT(names(roster.cards()), ElementsAre("0 MIG-1", "0 MIG-2"));
  EXPECT_THAT(roster.trouble(before), HasSubstr("have changed"));
  EXPECT_EQ(roster.trouble(roster.cards()), "");
}

TEST(Roster, ADeclaredIdIsTiedOnlyToACardThatItNamesBeyondDoubt) {
  const Roster roster{found({{"GPU-a1"}, {"GPU-a2"}, {"GPU-c3"}, {"GPU-d", "MIG-1"}})};
  const auto named = cards_named({"GPU-a", "CUDA1", "1", "GPU-C", "3", "MIG-1", "left", "0"}, roster.cards());
  EXPECT_THAT(names(named), ElementsAre("", "1 GPU-a2", "", "2 GPU-c3", "", "3 MIG-1", "", "0 GPU-a1"));
  EXPECT_EQ(named[1].id(), "CUDA1");
}

}  // namespace
}  // namespace roost::agent
