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

TEST_F(Life, ARequeueRunsAJobAgainAndASignalChangesNothing) {
  pool.submit(1);
  protocol::Request request;
  request.mutable_act()->set_verb(Act::SIGNAL);
  EXPECT_THAT(pool.call(request).error(), HasSubstr("no signal 0"));
  request.mutable_act()->set_signal(10);
  pool.call(request);
  EXPECT_THAT(pool.controls(first), ElementsAre(Control::SIGNAL));
  pool.act(Act::REQUEUE, {1});
  pool.interrupt(first, RunState::ORDERED);
  EXPECT_EQ(pool.events(first), "000 001 004 001");
}

TEST_F(Life, AJobMayAskToFailAtOneKindOfLimit) {
  pool.submit(2, {{"+TimeLimitEnds", "true"}});
  pool.submit(2, {{"+MemoryLimitEnds", "true"}});
  for (const SetId set : {1, 2}) {
    pool.interrupt({set, 0}, RunState::EXECUTE_LIMIT);
    pool.interrupt({set, 1}, RunState::MEMORY_LIMIT);
    EXPECT_EQ(pool.phase({set, 0}), set == 1 ? protocol::FAILED : protocol::HELD);
    EXPECT_EQ(pool.phase({set, 1}), set == 1 ? protocol::HELD : protocol::FAILED);
  }
  EXPECT_EQ(pool.events(first), "000 001 005");
  EXPECT_TRUE(pool.record(first).exit().has_signal());
}

TEST_F(Life, AScriptRunsFromACopyAndIsToldWhatItHasBooked) {
  using protocol::RunVariable;
  submit::CommandSet set{
      .program = "label",
      .arguments = {"$$(Machine)"},
      .environment = {"_CONDOR_SCRATCH_DIR=/old", "ROOST_RUN_VARIABLES=OLD", "OLD=1", "CARDS=7"},
      .interpreter = {"/bin/sh", "-e"},
      .script = "true",
      .commands = {{"requirements", "true"},
                   {"request_cpus", "2"},
                   {"output", "/$$(Cpus)"},
                   {"append_output", "true"},
                   {"+ExpandsSlotMacros", "true"}}};
  for (const auto& [name, each] : {std::pair{"CORES", RunVariable::CORE}, {"CARDS", RunVariable::OWN_CARD}}) {
    RunVariable& variable = set.run_variables.emplace_back();
    variable.set_name(name);
    variable.set_text("{cores}{card}");
    variable.set_each(each);
  }
  protocol::Request request;
  *request.mutable_submit()->add_submissions() = submit::to_submission(set);
  pool.call(request);

  const protocol::StartRun order = pool.launches(first).at(0);
  const launch::Program& program = order.program();
  EXPECT_EQ(program.path(), "/bin/sh");
  EXPECT_THAT(program.arguments(), ElementsAre("-e", order.files(0).path(), "$$(Machine)"));
  EXPECT_EQ(order.files(0).content(), "true");
  EXPECT_EQ(program.output(), "/2");
  EXPECT_TRUE(program.keep_earlier_output());
  EXPECT_THAT(program.environment(), Contains("CORES=2 2"));
  for (const char* unset : {"OLD=", "CARDS="})
    EXPECT_THAT(program.environment(), Contains(testing::StartsWith(unset)).Times(0));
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

TEST_F(Life, PoliciesAreFoundAgainAfterARestartHoweverLongTheQueue) {
  const SetId early = pool.submit(1, {{"hold", "true"}, {"periodic_remove", "time() - QDate > 100"}});
  for (int set = 0; set < 100; ++set) pool.submit(1, {{"hold", "true"}});
  const SetId late = pool.submit(1, {{"hold", "true"}});
  pool.edit({late}, "PeriodicRemove", "time() - QDate > 100");
  pool.crash();
  pool.pass(2min);
  for (const SetId set : {early, late}) EXPECT_EQ(pool.phase({set, 0}), protocol::CANCELLED);
  EXPECT_EQ(pool.phase({late - 1, 0}), protocol::HELD);
  EXPECT_FALSE(pool.wants_to_wake());
}

TEST_F(Life, AfterAnOutageAPolicyHasItsSayBeforeTheJobStarts) {
  const std::int64_t later = to_seconds(pool.now) + 50;
  pool.submit(1, {{"deferral_time", std::to_string(later)}, {"periodic_remove", "time() - QDate > 100"}});
  pool.now += 2min;
  pool.crash();
  pool.pass(2s);
  EXPECT_EQ(pool.events(first), "000 009");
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
