#include <gmock/gmock.h>

#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using launch::Control;
using launch::RunState;
using protocol::Act;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr JobId first{1, 0}, second{1, 1};

struct Life : testing::Test {
  SimulatedPool pool;
};

TEST_F(Life, AJobRunsOnceAndLeavesNothingBehind) {
  pool.submit(2);
  pool.exit(first, 0);
  pool.exit(second, 3);
  EXPECT_EQ(pool.phase(first), protocol::SUCCEEDED);
  EXPECT_EQ(pool.phase(second), protocol::FAILED);
  EXPECT_EQ(pool.events(first), "000 001 006 005");
  EXPECT_EQ(pool.runs_kept(), 0);
  pool.pass(2s);
  EXPECT_FALSE(pool.wants_to_wake());
}

TEST_F(Life, PriorityGoesBeforeAgeAndAJobThatDoesNotFitLeavesTheRestToOthers) {
  pool.submit(1, {{"request_cpus", "4"}});
  pool.submit(1, {{"request_cpus", "3"}});
  pool.submit(1, {{"request_cpus", "3"}, {"priority", "5"}});
  pool.submit(2);
  pool.exit(first, 0);
  EXPECT_THAT(pool.running(), ElementsAre(JobId{3, 0}, JobId{4, 0}));
}

TEST_F(Life, ACardGoesToTheNextJobOnlyWhenItsRunHasEnded) {
  pool.submit(3, {{"request_gpus", "1"}});
  pool.act(Act::CANCEL, {1, 1});
  EXPECT_THAT(pool.running(), ElementsAre(first, second));
  pool.interrupt(second, RunState::ORDERED);
  EXPECT_THAT(pool.launches({1, 2}).at(0).program().environment(), Contains("CUDA_VISIBLE_DEVICES=card1"));
  EXPECT_EQ(pool.events(second), "000 001 004 009");
}

TEST_F(Life, AJobThatIsReleasedWhileItStopsWaitsForItsOwnRun) {
  pool.submit(1);
  pool.act(Act::HOLD, {1});
  pool.act(Act::RELEASE, {1});
  EXPECT_EQ(pool.launches(first).size(), 1);
  pool.interrupt(first, RunState::ORDERED);
  EXPECT_EQ(pool.events(first), "000 001 004 012 013 001");
  EXPECT_TRUE(pool.launches(first).at(1).program().keep_earlier_output());
}

TEST_F(Life, AHoldThatComesTooLateDoesNotMakeAJobRunTwice) {
  pool.submit(1);
  pool.act(Act::HOLD, {1});
  pool.exit(first, 0);
  EXPECT_EQ(pool.phase(first), protocol::SUCCEEDED);
  EXPECT_EQ(pool.events(first), "000 001 006 005");
}

TEST_F(Life, OnlyAKillHurriesAJobThatIsBeingCancelled) {
  pool.submit(1);
  EXPECT_EQ(pool.act(Act::CANCEL, {1}), 1);
  EXPECT_EQ(pool.act(Act::CANCEL, {1}), 0);
  EXPECT_EQ(pool.act(Act::KILL, {1}), 1);
  EXPECT_THAT(pool.controls(first), ElementsAre(Control::STOP, Control::KILL));
}

TEST_F(Life, TimeSpentSuspendedIsCounted) {
  pool.submit(1);
  pool.act(Act::SUSPEND, {1});
  pool.pass(90s);
  pool.act(Act::CONTINUE, {1});
  EXPECT_EQ(pool.record(first).suspended_ms(), 90'000);
  EXPECT_EQ(pool.events(first), "000 001 010 011");
}

TEST_F(Life, AProgramThatCannotRunHoldsItsJob) {
  pool.submit(1);
  pool.fail(first, launch::Failure::EXECUTE, 13);
  EXPECT_EQ(pool.record(first).hold().code(), 6);
  EXPECT_EQ(pool.record(first).hold().subcode(), 13);
  EXPECT_EQ(pool.events(first), "000 001 021 004 012");
}

TEST_F(Life, RetriesRunOut) {
  pool.submit(1, {{"max_retries", "2"}});
  for (int run = 0; run < 3; ++run) pool.exit(first, 1);
  EXPECT_EQ(pool.phase(first), protocol::FAILED);
  EXPECT_EQ(pool.events(first), "000 001 006 004 001 006 004 001 006 005");
}

TEST_F(Life, RetryQueuesOnlyTheFailedJobsAgain) {
  pool.submit(2);
  pool.exit(first, 0);
  pool.exit(second, 1);
  EXPECT_EQ(pool.act(Act::RETRY, {1}), 1);
  EXPECT_THAT(pool.running(), ElementsAre(second));
  pool.crash();
  pool.exit(second, 0);
  EXPECT_EQ(pool.phase(first), protocol::SUCCEEDED);
  EXPECT_EQ(pool.phase(second), protocol::SUCCEEDED);
}

TEST_F(Life, RetryCanPickOneJobOutOfManyThatWereCancelledTogether) {
  pool.submit(5, {{"hold", "true"}});
  pool.act(Act::CANCEL, {1});
  protocol::Request request;
  request.mutable_act()->set_verb(Act::RETRY);
  request.mutable_act()->add_only_phases(protocol::CANCELLED);
  protocol::JobRange& range = *request.mutable_act()->mutable_selection()->add_ranges();
  range.set_set(1);
  range.set_first(2);
  range.set_count(1);
  pool.call(request);
  EXPECT_THAT(pool.running(), ElementsAre(JobId{1, 2}));
  for (const std::uint32_t proc : {0, 1, 3, 4}) EXPECT_EQ(pool.phase({1, proc}), protocol::CANCELLED);
}

TEST_F(Life, PeriodicPoliciesHoldReleaseAndRemove) {
  pool.submit(1, {{"periodic_hold", "NumJobStarts == 1 && JobStatus == 2 && RemoteWallClockTime > 60"},
                  {"periodic_hold_reason", "\"too slow\""},
                  {"periodic_release", "time() - EnteredCurrentStatus > 100"},
                  {"periodic_remove", "NumJobStarts > 1"}});
  pool.pass(59s);
  EXPECT_EQ(pool.phase(first), protocol::RUNNING);
  pool.pass(12s);
  EXPECT_EQ(pool.record(first).hold().reason(), "too slow");
  pool.interrupt(first, RunState::ORDERED);
  pool.pass(2min);
  pool.interrupt(first, RunState::ORDERED);
  EXPECT_EQ(pool.events(first), "000 001 012 013 001 009");
  pool.pass(2s);
  EXPECT_FALSE(pool.wants_to_wake());
}

TEST_F(Life, APolicyPicksOutItsJobsFromAStretch) {
  pool.submit(1000, {{"hold", "true"}, {"periodic_remove", "ProcId % 400 == 399"}});
  pool.pass(2s);
  for (const std::uint32_t proc : {399, 799}) EXPECT_EQ(pool.phase({1, proc}), protocol::CANCELLED);
  for (const std::uint32_t proc : {398, 400, 999}) EXPECT_EQ(pool.phase({1, proc}), protocol::HELD);
}

TEST_F(Life, NoPolicyUndoesAPersonsHold) {
  pool.submit(1, {{"request_cpus", "99"}, {"periodic_release", "true"}});
  pool.act(Act::HOLD, {1});
  pool.pass(1min);
  EXPECT_EQ(pool.phase(first), protocol::HELD);
}

TEST_F(Life, LeaveInQueueKeepsAJobForAsLongAsItIsTrue) {
  pool.submit(1, {{"leave_in_queue", "JobStatus == 4 && time() - CompletionDate < 100"}});
  pool.exit(first, 0);
  pool.pass(50s);
  EXPECT_TRUE(pool.record(first).kept_in_queue());
  pool.pass(1min);
  EXPECT_FALSE(pool.record(first).kept_in_queue());
}

TEST_F(Life, AnEditLetsAJobFitAndMovesATimeLimit) {
  pool.submit(3, {{"request_memory", "9000"}});
  pool.edit({1, 1}, "RequestMemory", "100");
  EXPECT_THAT(pool.running(), ElementsAre(second));
  pool.edit({1, 1}, "AllowedJobDuration", "75");
  EXPECT_THAT(pool.controls(second), Contains(Control::SET_RUN_LIMIT));
  pool.interrupt(second, RunState::RUN_LIMIT);
  EXPECT_EQ(pool.record(second).hold().reason(), "The job exceeded allowed job duration of 01:15");
}

TEST_F(Life, BadEditsAndSubmissionsChangeNothing) {
  pool.submit(1);
  EXPECT_THAT(pool.edit({1}, "Owner", "\"root\"").error(), HasSubstr("cannot be edited"));
  EXPECT_TRUE(pool.edit({1}, "Size", "4GB +").has_error());
  EXPECT_TRUE(pool.record(first).edits().empty());

  protocol::Request request = SimulatedPool::submission(1);
  request.mutable_submit()->add_submissions();
  EXPECT_TRUE(pool.call(request).has_error());
  EXPECT_EQ(pool.submit(1), 2);
}

TEST_F(Life, SlotlessJobsBookNothingButHaveACap) {
  pool.submit(1, {{"request_cpus", "4"}});
  pool.submit(3, {{"universe", "local"}});
  EXPECT_THAT(pool.running(), ElementsAre(first, JobId{2, 0}, JobId{2, 1}));
}

TEST_F(Life, AWatchIsAnsweredWhenNothingMoreWillHappenByItself) {
  pool.submit(2);
  protocol::Request request;
  request.mutable_watch();
  const Caller watcher = pool.send(request);
  pool.exit(first, 0);
  EXPECT_FALSE(pool.replies.contains(watcher));
  pool.fail(second, launch::Failure::OPEN_OUTPUT, 2);
  EXPECT_EQ(pool.replies.at(watcher).unfinished().held(), 1);

  request.mutable_watch()->mutable_seen()->set_held(1);
  const Caller patient = pool.send(request);
  EXPECT_FALSE(pool.replies.contains(patient));
  pool.act(Act::CANCEL, {1});
  EXPECT_TRUE(pool.replies.contains(patient));
}

}  // namespace
}  // namespace roost::controller
