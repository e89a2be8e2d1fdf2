#include <gmock/gmock.h>

#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using protocol::Act;
using testing::ElementsAre;

struct HeadStart : testing::Test {
  /// The first job ends, the second takes its place, and the controller dies before it has stored either.
  void crash_in_turnover() {
    pool.crash_in_next_commit(false);
    pool.exit(first, 0);
  }

  /// The same, and the next controller has yet to hear from the keeper.
  void crash_with_keeper_away() {
    pool.loses_keeper_in_crash = true;
    crash_in_turnover();
    ASSERT_EQ(pool.phase(second), protocol::WAITING);
    ASSERT_THAT(pool.running(), ElementsAre(second));
  }

  SimulatedPool pool{{test::node("n1", 1)}, {}};
  SetId set = pool.submit(3);
  JobId first{set, 0}, second{set, 1}, third{set, 2};
};

TEST_F(HeadStart, AJobThatWaitsForItsStartIsWokenThoughItWasHeldMeanwhile) {
  const JobId waiter{pool.submit(1, {{"+RoostAfterStart", "\"1.1\""}}), 0};
  crash_with_keeper_away();
  pool.act(Act::HOLD, {set});
  pool.exit(second, 0);
  pool.reconnect("n1");
  EXPECT_THAT(pool.running(), ElementsAre(waiter));
}

TEST_F(HeadStart, OnlyAJobThatTheStoreHasGetsOne) {
  pool.exit(first, 0);
  EXPECT_EQ(pool.launches(first).at(0).warrant(), "");
  EXPECT_NE(pool.launches(second).at(0).warrant(), "");
}

TEST_F(HeadStart, TheNextControllerTakesTheRunOver) {
  crash_in_turnover();
  EXPECT_EQ(pool.phase(first), protocol::SUCCEEDED);
  EXPECT_THAT(pool.running(), ElementsAre(second));
  pool.exit(second, 0);
  EXPECT_EQ(pool.launches(second).size(), 1);
  EXPECT_EQ(pool.events(second), "000 001 006 005");
  EXPECT_GT(pool.launches(third).at(0).run(), pool.launches(second).at(0).run());
}

TEST_F(HeadStart, APowerCutLeavesTheJobWaitingAndItsRunsIdUnused) {
  crash_with_keeper_away();
  pool.cut_power();
  pool.reconnect("n1");
  pool.exit(first, 0);
  ASSERT_EQ(pool.launches(second).size(), 2);
  EXPECT_GT(pool.launches(first).at(1).run(), pool.launches(second).at(0).run());
}

TEST_F(HeadStart, WorkThatWasDoneUnseenCountsEvenUnderAHold) {
  crash_with_keeper_away();
  pool.exit(second, 0);
  pool.act(Act::HOLD, {set, 1});
  pool.reconnect("n1");
  EXPECT_EQ(pool.phase(second), protocol::SUCCEEDED);
  EXPECT_THAT(pool.running(), ElementsAre(third));
}

TEST_F(HeadStart, AJobThatWasCancelledUnseenIsKilledBeforeAnotherStarts) {
  crash_with_keeper_away();
  pool.act(Act::CANCEL, {set, 1});
  pool.reconnect("n1");
  EXPECT_THAT(pool.controls(second), ElementsAre(launch::Control::KILL));
  EXPECT_THAT(pool.running(), ElementsAre(second));
}

TEST_F(HeadStart, AJobWhosePolicyMayCountItsStartsGetsNone) {
  pool.act(Act::CANCEL, {set});
  pool.interrupt(first, launch::RunState::ORDERED);
  const SetId once = pool.submit(2, {{"periodic_remove", "JobStatus == 1 && NumJobStarts > 0"}});
  pool.exit({once, 0}, 0);
  EXPECT_EQ(pool.launches({once, 1}).at(0).warrant(), "");
}

}  // namespace
}  // namespace roost::controller
