// The controller's calendar is set while something waits for a time.
#include <gmock/gmock.h>

#include "controller/simulated_campus.h"
#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr JobId first{1, 0};

void set_back(SimulatedPool& pool, Duration step) {
  pool.now -= step;
  pool.turn();
}

TEST(Calendar, PoliciesAreStillAppliedAfterAStepBack) {
  SimulatedPool pool;
  pool.submit(1, {{"periodic_hold", "MemoryUsage > 100"}});
  set_back(pool, 3h);
  launch::Usage usage;
  usage.set_peak_memory_kib(200 << 10);
  pool.pass(1min);
  pool.use(first, usage);
  pool.pass(11s);
  EXPECT_EQ(pool.phase(first), protocol::HELD);
}

TEST(Calendar, AWaitTimesOutWhenItWouldHave) {
  SimulatedPool pool;
  pool.submit(1);
  protocol::Request request;
  request.mutable_watch()->set_timeout_ms(Duration{1min}.count());
  const Caller caller = pool.send(request);
  set_back(pool, 3h);
  pool.pass(59s);
  EXPECT_FALSE(pool.replies.contains(caller));
  pool.pass(2s);
  EXPECT_TRUE(pool.replies.contains(caller));
}

struct CalendarInCluster : testing::TestWithParam<Duration> {
  SimulatedCluster lab{{test::node("n1", 1), test::node("n2", 1)}};
  const SimulatedCluster::Lines prefers_n1{{"rank", "Machine == \"n1\""}};
};
INSTANTIATE_TEST_SUITE_P(Steps, CalendarInCluster, testing::Values(Duration{-3h}, Duration{3h}));

TEST_P(CalendarInCluster, TheJobOfANodeDeclaredDeadWaitsNoMoreAndNoLessForItsKilling) {
  lab.submit(1, prefers_n1);
  lab.pass(1s);
  lab.power_off("n1");
  lab.give_up("n1");
  lab.set_calendar_forward(GetParam());
  lab.pass(250ms);
  EXPECT_THAT(lab.nodes_running(first), IsEmpty());
  lab.pass(4s);
  EXPECT_THAT(lab.nodes_running(first), ElementsAre("n2"));
}

TEST_P(CalendarInCluster, ARunWaitsNoMoreAndNoLessForItsSubmitHost) {
  lab.at("n1").gets_no_inputs = true;
  lab.submit(1, prefers_n1, "n2");
  lab.pass(1s);
  lab.power_off("n2");
  lab.pass(15s);
  lab.set_calendar_forward(GetParam());
  lab.pass(15s);
  EXPECT_EQ(lab.evictions(first), "");
  lab.pass(1min);
  EXPECT_EQ(lab.evictions(first), "Its files are on n2, which is out of contact\n");
}

TEST(Calendar, AnOutletThatHasFailedTriesAgainSoonAfterAStepBack) {
  SimulatedCluster lab{{}};
  SimulatedCampus campus{lab};
  campus.conditions.refusal = "no";
  campus.add_outlet(1, 10min);
  lab.submit(1, {{"+WantOverflow", "true"}});
  lab.pass(10s);
  ASSERT_GT(campus.overflow().outlets(0).failures_in_a_row(), 0);
  campus.conditions = {};
  lab.set_calendar_forward(-3h);
  lab.pass(1min);
  EXPECT_EQ(lab.record(first).phase(), protocol::RUNNING);
}

}  // namespace
}  // namespace roost::controller
