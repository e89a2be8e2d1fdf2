#include "daemon/entrance.h"

#include <gmock/gmock.h>

namespace roost::daemon {
namespace {

TEST(Entrance, TellsWhichSideToUpgrade) {
  const auto objection_to = [](std::uint32_t revision) {
    protocol::Opening opening;
    opening.set_revision(revision);
    return objection_to_release(opening, 5).value_or("");
  };
  EXPECT_THAT(objection_to(3), testing::EndsWith("Upgrade the node"));
  EXPECT_EQ(objection_to(4), "");
  EXPECT_EQ(objection_to(6), "");
  EXPECT_THAT(objection_to(7), testing::EndsWith("Upgrade the controller"));
}

}  // namespace
}  // namespace roost::daemon
