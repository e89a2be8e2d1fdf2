#include "member/refusal.h"

#include <gtest/gtest.h>

#include "protocol/revision.h"

namespace roost::member {
namespace {

Refusal kind(bool may_pass, std::uint32_t revision) {
  protocol::Opened opened;
  opened.set_refusal("no");
  opened.set_may_pass(may_pass);
  opened.set_revision(revision);
  return kind_of(opened);
}

TEST(Refusal, OnlyTheFinalWordOfAControllerThatWeUnderstandCostsRuns) {
  EXPECT_EQ(kind(false, protocol::revision), Refusal::removal);
  EXPECT_EQ(kind(false, protocol::revision + 1), Refusal::removal);
  EXPECT_EQ(kind(false, protocol::revision + 2), Refusal::version);
  EXPECT_EQ(kind(true, protocol::revision), Refusal::passing);
  EXPECT_EQ(kind(false, 0), Refusal::passing);
}

}  // namespace
}  // namespace roost::member
