// The parts of scheduling that take the controller and the store: dependencies, restarts and new settings.
#include <cmath>

#include <gmock/gmock.h>

#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::Act;
using protocol::Obstacle;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

struct Dependencies : testing::Test {
  JobId after(const std::string& jobs) { return {pool.submit(1, {{"+RoostAfter", '"' + jobs + '"'}}), 0}; }
  JobId after_any(const std::string& jobs) {
    return {pool.submit(1, {{"+RoostAfterAny", '"' + jobs + '"'}}), 0};
  }

  SimulatedPool pool;
};

TEST_F(Dependencies, AJobWaitsForAWholeSetOrForOneJobAndSaysSo) {
  pool.submit(2);
  const JobId for_set = after("1"), for_job = after("1.1");
  EXPECT_EQ(pool.why(for_set).obstacle().kind(), Obstacle::DEPENDENCY);
  EXPECT_EQ(pool.why(for_set).obstacle().wanted(), 2);
  pool.exit({1, 1}, 0);
  EXPECT_THAT(pool.running(), ElementsAre(JobId{1, 0}, for_job));
  pool.exit({1, 0}, 0);
  EXPECT_THAT(pool.running(), ElementsAre(for_set, for_job));
}

TEST_F(Dependencies, AFailureCancelsAChainAtOnceAndLetsTheCleanUpRun) {
  pool.submit(2);
  const JobId next = after("1"), last = after("2"), clean_up = after_any("1");
  pool.exit({1, 1}, 3);
  EXPECT_THAT(pool.record(next).remove_reason(), HasSubstr("1.1"));
  EXPECT_EQ(pool.phase(last), protocol::CANCELLED);
  EXPECT_EQ(pool.phase(clean_up), protocol::WAITING);
  pool.exit({1, 0}, 0);
  EXPECT_THAT(pool.running(), ElementsAre(clean_up));
}

TEST_F(Dependencies, JobsThatFinishedLongAgoCountToo) {
  pool.submit(2);
  pool.exit({1, 0}, 0);
  pool.exit({1, 1}, 1);
  pool.crash();
  EXPECT_EQ(pool.phase(after("1.0")), protocol::RUNNING);
  EXPECT_EQ(pool.phase(after("1")), protocol::CANCELLED);
  EXPECT_EQ(pool.phase(after_any("1")), protocol::RUNNING);
}

TEST_F(Dependencies, TheyHoldAcrossARestart) {
  pool.submit(2);
  const JobId next = after("1"), clean_up = after_any("1");
  pool.exit({1, 0}, 0);
  pool.crash();
  EXPECT_THAT(pool.running(), SizeIs(1));
  pool.crash_in_next_commit(true);
  pool.exit({1, 1}, 1);
  EXPECT_EQ(pool.phase(next), protocol::CANCELLED);
  EXPECT_THAT(pool.running(), ElementsAre(clean_up));
}

TEST_F(Dependencies, OneThatCanNeverBeMetDoesNotWaitForEver) {
  pool.submit(1);
  for (const char* jobs : {"2", "99", "1.7", "soon"})
    EXPECT_EQ(pool.phase(after(jobs)), protocol::CANCELLED) << jobs;
}

TEST_F(Dependencies, AJobThatWillBeTriedAgainHasNotFailed) {
  pool.submit(1, {{"max_retries", "1"}});
  const JobId next = after("1");
  pool.exit({1, 0}, 1);
  EXPECT_EQ(pool.phase(next), protocol::WAITING);
  pool.exit({1, 0}, 0);
  EXPECT_THAT(pool.running(), ElementsAre(next));
}

TEST_F(Dependencies, AfterARetryTheLatestOutcomeCounts) {
  pool.submit(1);
  pool.exit({1, 0}, 1);
  pool.act(Act::RETRY, {1});
  const JobId next = after("1");
  EXPECT_EQ(pool.phase(next), protocol::WAITING);
  pool.exit({1, 0}, 0);
  EXPECT_THAT(pool.running(), ElementsAre(next));
}

TEST(Restart, TheReservationAndEveryonesUsageAreKept) {
  SimulatedPool pool;
  pool.submit(3, {{"allowed_job_duration", "7200"}});
  const SetId wide = pool.submit(1, {{"request_cpus", "4"}});
  pool.user = "ben";
  pool.submit(1, {{"allowed_job_duration", "90000"}});
  pool.pass(1h);
  pool.crash();
  EXPECT_THAT(pool.running(), SizeIs(3));
  EXPECT_TRUE(pool.why({wide, 0}).has_reservation());
  EXPECT_NEAR(pool.accounts().accounts(0).core_hours(), 3, 0.01);
  EXPECT_NEAR(pool.accounts().accounts(0).usage(), 0.75 * (1 - std::exp2(-1.0 / 24)), 1e-4);
}

TEST(Reconfigure, RunningJobsStayWhileThePoolShrinksAndGrows) {
  SimulatedPool pool;
  pool.submit(9);
  pool.reconfigure({}, test::node("n1", 2));
  pool.exit({1, 0}, 0);
  pool.exit({1, 1}, 0);
  EXPECT_THAT(pool.running(), ElementsAre(JobId{1, 2}, JobId{1, 3}));
  pool.reconfigure({}, test::in_slots(test::node("n1", 6), 6));
  EXPECT_THAT(pool.running(), SizeIs(6));
}

TEST(Reconfigure, ACapCountsWhatARunHasBookedThoughItsJobWasEditedSince) {
  protocol::Policy policy;
  *policy.mutable_default_share()->add_caps() = test::resource("Cpus", 3);
  SimulatedPool pool{{test::node("n1", 8)}, policy};
  pool.submit(1, {{"request_cpus", "3"}});
  pool.submit(2);
  pool.edit({1}, "RequestCpus", "1");
  pool.reconfigure(policy, test::node("n1", 8));
  EXPECT_THAT(pool.running(), SizeIs(1));
}

TEST(Nodes, OneThatIsAwayKeepsItsJobsAndGetsNoNewOnes) {
  SimulatedPool pool{{test::node("n1", 1), test::node("n2", 2)}, {}};
  pool.submit(2);
  pool.disconnect("n2");
  pool.submit(2);
  pool.exit({1, 1}, 0);
  EXPECT_EQ(pool.phase({1, 1}), protocol::RUNNING);
  EXPECT_THAT(pool.running(), ElementsAre(JobId{1, 0}));
  pool.reconnect("n2");
  EXPECT_EQ(pool.phase({1, 1}), protocol::SUCCEEDED);
  EXPECT_THAT(pool.running(), SizeIs(3));
}

}  // namespace
}  // namespace roost::controller
