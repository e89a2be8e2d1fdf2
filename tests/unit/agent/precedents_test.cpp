#include "agent/precedents.h"

#include <gtest/gtest.h>

namespace roost::agent {
namespace {

using namespace std::chrono_literals;
using launch::RunState;

struct Precedent : testing::Test {
  Precedent() {
    plan.set_set(1);
    plan.set_directory("/home/ada");
    plan.set_output("/home/ada/out/0");
  }

  bool is_staged() {
    protocol::StartRun order;
    order.set_run(++run);
    *order.mutable_transfer_apart() = plan;
    precedents.apply_to(order, now);
    return order.has_transfer_apart();
  }

  void begin_first(RunState::Apart apart) {
    RunState state;
    state.set_run(1);
    state.set_executing_at(1);
    state.set_apart(apart);
    precedents.note(state);
  }

  Precedents precedents;
  protocol::TransferPlan plan;
  std::uint64_t run = 0;
  Time now = from_millis(1000);
};

TEST_F(Precedent, HoldsForASecondOnceItsRunHasStayedInPlace) {
  EXPECT_TRUE(is_staged());
  EXPECT_TRUE(is_staged());
  begin_first(RunState::NOTHING);
  plan.set_output("/home/ada/out/2");
  EXPECT_FALSE(is_staged());
  now += 1s;
  EXPECT_TRUE(is_staged());
}

TEST_F(Precedent, ARunThatMovedAnythingIsNone) {
  is_staged();
  begin_first(RunState::STREAMS);
  EXPECT_TRUE(is_staged());
}

TEST_F(Precedent, CoversNoOtherInputFolderOrSet) {
  is_staged();
  begin_first(RunState::NOTHING);
  const protocol::TransferPlan first = plan;
  plan.set_input("/home/ada/in");
  EXPECT_TRUE(is_staged());
  (plan = first).set_output("/data/0");
  EXPECT_TRUE(is_staged());
  (plan = first).set_set(2);
  EXPECT_TRUE(is_staged());
}

}  // namespace
}  // namespace roost::agent
