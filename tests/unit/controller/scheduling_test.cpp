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
  JobId with(const char* command, const char* jobs) { return {pool.submit(1, {{command, jobs}}), 0}; }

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

TEST_F(Dependencies, AJobCanWaitForOthersToStart) {
  pool.submit(3, {{"hold", "true"}});
  const JobId for_two = with("after_start", "1.0-1"), for_all = with("after_start", "1");
  pool.act(Act::RELEASE, {1, 0});
  EXPECT_EQ(pool.why(for_two).obstacle().wanted(), 1);
  pool.act(Act::RELEASE, {1, 1});
  EXPECT_THAT(pool.running(), ElementsAre(JobId{1, 0}, JobId{1, 1}, for_two));
  pool.exit({1, 0}, 1);
  EXPECT_EQ(pool.phase(for_all), protocol::WAITING);
  pool.act(Act::CANCEL, {1, 2});
  EXPECT_THAT(pool.record(for_all).remove_reason(), HasSubstr("1.2 was cancelled before"));
  pool.crash();
  EXPECT_EQ(pool.phase(with("after_start", "1.0")), protocol::RUNNING);
  EXPECT_EQ(pool.phase(with("after_start", "1.2")), protocol::CANCELLED);
}

TEST_F(Dependencies, OrToFail) {
  pool.submit(3);
  const JobId for_two = with("after_failure", "1.0-1"), for_all = with("after_failure", "1");
  pool.exit({1, 1}, 1);
  EXPECT_EQ(pool.phase(for_two), protocol::WAITING);
  pool.exit({1, 0}, 2);
  EXPECT_EQ(pool.phase(for_two), protocol::RUNNING);
  pool.crash();
  pool.exit({1, 2}, 0);
  EXPECT_THAT(pool.record(for_all).remove_reason(), HasSubstr("1.2 has not failed"));
  EXPECT_EQ(pool.phase(with("after_failure", "3")), protocol::RUNNING);
}

TEST_F(Dependencies, AnEditMayNameALaterJobButCloseNoCycle) {
  pool.submit(1, {{"hold", "true"}});
  const JobId later = {pool.submit(1), 0};
  after_any("1");
  after("3");
  EXPECT_THAT(pool.edit({1}, "RoostAfter", "\"2 4\"").error(), HasSubstr("cannot wait for 4"));
  EXPECT_THAT(pool.edit({1}, "RoostAfterStart", "\"1.0\"").error(), HasSubstr("for itself"));
  EXPECT_THAT(pool.edit({1}, "RoostAfter", "\"5\"").error(), HasSubstr("no job 5"));
  EXPECT_FALSE(pool.edit({1}, "RoostAfter", "\"2\"").has_error());
  pool.act(Act::RELEASE, {1});
  pool.crash();
  EXPECT_THAT(pool.running(), ElementsAre(later));
  pool.exit(later, 0);
  EXPECT_THAT(pool.running(), ElementsAre(JobId{1, 0}));
}

struct Children : testing::Test {
  protocol::Reply submit_for(SetId parent, std::uint32_t count = 1, SimulatedPool::Lines lines = {}) {
    protocol::Request request = SimulatedPool::submission(count, std::move(lines));
    request.mutable_submit()->mutable_submissions(0)->set_parent(parent);
    return pool.call(request);
  }
  JobId child_of(SetId parent, SimulatedPool::Lines lines = {}) {
    return {submit_for(parent, 1, std::move(lines)).sets().sets().at(0).id(), 0};
  }

  SimulatedPool pool;
  const JobId driver{pool.submit(1, {{"universe", "scheduler"}}), 0};
};

TEST_F(Children, TheyAreCancelledWithTheirParentWhichMayYetClearUp) {
  const JobId inner = child_of(driver.set, {{"hold", "true"}}), node = child_of(inner.set);
  pool.act(Act::CANCEL, {driver.set});
  EXPECT_EQ(pool.phase(inner), protocol::CANCELLED);
  EXPECT_EQ(pool.phase(node), protocol::CANCELLING);
  pool.pass(1s);
  const JobId last = child_of(driver.set);
  pool.crash();
  EXPECT_EQ(pool.phase(last), protocol::RUNNING);
  pool.interrupt(driver, launch::RunState::ORDERED);
  EXPECT_EQ(pool.phase(last), protocol::CANCELLING);
}

TEST_F(Children, ACrashPartOfTheWayThroughSparesNone) {
  submit_for(driver.set, 5000, {{"hold", "true"}, {"log", "/$(Process).log"}});  // It takes several slices.
  const JobId last = child_of(driver.set, {{"hold", "true"}});
  pool.crash_in_next_commit(true);
  pool.act(Act::CANCEL, {driver.set});
  EXPECT_EQ(pool.phase(last), protocol::CANCELLED);
}

TEST_F(Children, AParentIsAnUnfinishedJobOfTheSameOwner) {
  const JobId node = child_of(driver.set);
  protocol::Request listing;
  listing.mutable_list_sets()->set_parent(driver.set);
  EXPECT_THAT(submit_for(pool.submit(2)).error(), HasSubstr("more than one job"));
  EXPECT_THAT(pool.call(listing).sets().sets(), SizeIs(1));
  EXPECT_THAT(submit_for(99).error(), HasSubstr("not in the queue"));
  pool.user = "ben";
  EXPECT_THAT(submit_for(driver.set).error(), HasSubstr("another user's"));
  pool.user = "ada";

  pool.exit(node, 1);
  pool.exit(driver, 1);
  EXPECT_THAT(submit_for(driver.set).error(), HasSubstr("has finished"));
  pool.act(Act::RETRY, {node.set});
  pool.crash();
  EXPECT_EQ(pool.phase(node), protocol::RUNNING);
}

TEST(Edits, ANewLimitOnASetCountsTheJobsThatAlreadyRun) {
  SimulatedPool pool;
  pool.submit(9);
  pool.edit({1}, "JobMaterializeLimit", "3");
  pool.exit({1, 0}, 0);
  EXPECT_THAT(pool.running(), SizeIs(3));
  pool.exit({1, 1}, 0);
  EXPECT_THAT(pool.running(), SizeIs(3));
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
