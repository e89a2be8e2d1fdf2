// What one user does must not hold up another, or grow the daemon without bound. Time is counted in turns and
// steps.
#include <gmock/gmock.h>

#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::Act;
using protocol::Obstacle;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using Lines = SimulatedPool::Lines;

/// False, after more steps than any limit allows.
std::string endless() { return R"(regexp("(a+)+$", ")" + std::string(40, 'a') + R"(!"))"; }
/// False, after about a third of what one question may take.
std::string dear() { return R"(regexp("(a+)+$", ")" + std::string(12, 'a') + R"(!"))"; }

Lines own_logs() { return {{"log", "/logs/$(Process)"}}; }
/// No two are alike, and none can start.
Lines unlike() { return {{"requirements", "TARGET.Memory == -$(Process)"}}; }

protocol::Request act_on(Act::Verb verb, SetId set) {
  protocol::Request request;
  request.mutable_act()->set_verb(verb);
  request.mutable_act()->mutable_selection()->add_ranges()->set_set(set);
  return request;
}

struct Fairness : testing::Test {
  Fairness() { pool.user = "alice"; }

  Caller begin(const protocol::Request& request) {
    pool.is_turned_by_hand = true;
    return pool.send(request);
  }

  /// Bob submits a job, and the pool gets two turns. Returns whether that has started it.
  bool serves_bob() {
    pool.is_turned_by_hand = true;
    const std::string other = std::exchange(pool.user, "bob");
    const Caller caller = pool.send(SimulatedPool::submission(1));
    pool.user = other;
    pool.turn();
    pool.turn();
    return pool.replies.contains(caller) &&
           !pool.launches({pool.replies[caller].sets().sets(0).id(), 0}).empty();
  }

  /// Returns how many turns that took.
  int finish() {
    int turns = 0;
    while (pool.turn()) ++turns;
    pool.is_turned_by_hand = false;
    return turns;
  }

  SimulatedPool pool;
};

TEST_F(Fairness, AJobStartsWhileAnotherUsersSubmitIsStillBeingAdmitted) {
  const Caller alice =
      begin(SimulatedPool::submission(5000, {{"log", "/logs/$(Process)"}, {"hold", "true"}}));
  EXPECT_TRUE(serves_bob());
  EXPECT_FALSE(pool.replies.contains(alice));
  finish();
  EXPECT_EQ(pool.replies.at(alice).sets().sets(0).counts().held(), 5000);
  EXPECT_EQ(pool.events({1, 4999}), "000");
  EXPECT_LT(pool.most_steps_at_once, 3 * steps_per_slice);
}

TEST_F(Fairness, ASubmitThatIsCutOffLeavesNothingBehind) {
  begin(SimulatedPool::submission(5000, own_logs()));
  EXPECT_TRUE(serves_bob());
  pool.is_turned_by_hand = false;
  pool.crash();
  EXPECT_THAT(pool.running(), ElementsAre(JobId{2, 0}));
  EXPECT_EQ(pool.events({1, 0}), "");
}

TEST_F(Fairness, ASubmitThatIsSentAgainWhileItIsBeingAdmittedIsQueuedOnce) {
  const protocol::Request request = SimulatedPool::submission(2000, own_logs());
  const Caller first = begin(request), second = pool.send(request);
  finish();
  EXPECT_EQ(pool.replies.at(first).sets().sets(0).id(), 1);
  EXPECT_EQ(pool.replies.at(second).sets().sets(0).id(), 1);
  EXPECT_EQ(pool.submit(1), 2);
}

TEST_F(Fairness, EachJobOfALongSubmitBeginsInItsOwnPhase) {
  pool.submit(1000, {{"hold", "$(Process) % 400 == 399"}, {"request_cpus", "9"}});
  protocol::Request list;
  list.mutable_list_jobs();
  EXPECT_THAT(pool.call(list).jobs().stretches(), SizeIs(5));
  EXPECT_EQ(pool.phase({1, 799}), protocol::HELD);
  EXPECT_EQ(pool.events({1, 800}), "000");
}

TEST_F(Fairness, AStretchThatIsSelectedInManyPartsIsListedInPages) {
  pool.submit(6000, {{"hold", "true"}});
  protocol::Request list;
  for (std::uint32_t proc = 0; proc < 6000; proc += 2) {
    protocol::JobRange& range = *list.mutable_list_jobs()->mutable_selection()->add_ranges();
    range.set_set(1);
    range.set_first(proc);
    range.set_count(1);
  }
  const protocol::JobPage first = pool.call(list).jobs();
  list.mutable_list_jobs()->set_cursor(first.cursor());
  const protocol::JobPage second = pool.call(list).jobs();
  EXPECT_THAT(first.stretches(), SizeIs(2000));
  EXPECT_THAT(second.stretches(), SizeIs(1000));
  EXPECT_FALSE(second.has_cursor());
}

TEST_F(Fairness, AMillionAlikeJobsAreNoMoreWorkThanAFew) {
  begin(SimulatedPool::submission(1'000'000));
  EXPECT_LT(finish(), 4);
  begin(act_on(Act::CANCEL, 1));
  EXPECT_LT(finish(), 4);
  EXPECT_LT(pool.most_steps_at_once, steps_per_slice / 4);
}

TEST_F(Fairness, AJobStartsWhileAnotherUsersAreSortedWhichStillStartByPriority) {
  begin(SimulatedPool::submission(3000, {{"priority", "$(Process)"}}));
  EXPECT_TRUE(serves_bob());
  EXPECT_THAT(pool.running(), ElementsAre(JobId{2, 0}));
  finish();
  EXPECT_THAT(pool.running(), ElementsAre(JobId{1, 2997}, JobId{1, 2998}, JobId{1, 2999}, JobId{2, 0}));
}

TEST_F(Fairness, AnotherUsersQuestionDoesNotWaitForTheSorting) {
  begin(SimulatedPool::submission(3000, unlike()));
  protocol::Request request;
  protocol::JobRange& last = *request.mutable_explain()->mutable_selection()->add_ranges();
  last.set_set(1);
  last.set_first(2999);
  const Caller alice = pool.send(request);
  pool.user = "bob";
  const Caller bob = pool.send(request);
  pool.turn();
  EXPECT_THAT(pool.replies.at(bob).explanations().jobs(0).obstacle().subject(),
              HasSubstr("being put in line"));
  finish();
  EXPECT_EQ(pool.replies.at(alice).explanations().jobs(0).obstacle().kind(), Obstacle::REQUIREMENTS);
}

TEST_F(Fairness, AReservationOutlastsTheSortingOfItsOwnersJobs) {
  pool.submit(1500, unlike());
  pool.submit(3, {{"allowed_job_duration", "7200"}});
  const JobId wide{pool.submit(1, {{"request_cpus", "4"}}), 0};
  const JobId rival{pool.submit(1, {{"request_cpus", "4"}}), 0};
  pool.edit({1}, "Requirements", "TARGET.Memory < -ProcId");
  pool.user = "bob";
  pool.submit(1, {{"request_cpus", "4"}});
  pool.user = "alice";
  pool.is_turned_by_hand = true;
  protocol::Request edit = act_on(Act::EDIT, wide.set);
  protocol::Attribute& note = *edit.mutable_act()->add_edits();
  note.set_name("Note");
  note.set_expression("1");
  pool.send(edit);
  pool.send(SimulatedPool::submission(1500, unlike()));
  finish();
  EXPECT_TRUE(pool.why(wide).has_reservation());
  EXPECT_FALSE(pool.why(rival).has_reservation());
}

TEST_F(Fairness, ManyDearRequirementsAreTriedOverSeveralPassesAndTheJobBehindThemStarts) {
  pool.submit(200, {{"requirements", dear() + " || TARGET.Memory == -$(Process)"}});
  const JobId last{pool.submit(1), 0};
  EXPECT_THAT(pool.running(), ElementsAre(last));
  EXPECT_EQ(pool.phase({1, 0}), protocol::WAITING);
  pool.most_steps_at_once = 0;
  EXPECT_TRUE(serves_bob());
  const Caller another = pool.send(SimulatedPool::submission(1));
  EXPECT_GT(finish(), 3);
  EXPECT_THAT(pool.running(), Contains(JobId{pool.replies.at(another).sets().sets(0).id(), 0}));
  EXPECT_LT(pool.most_steps_at_once, 2 * Bounds{}.steps_per_pass);
}

TEST_F(Fairness, JobsWhoseExpressionsTakeTooLongAreHeldAndCanBeMended) {
  for (const char* command : {"requirements", "request_memory"}) {
    const SetId set = pool.submit(3, {{command, "TARGET.Cpus > 0 && " + endless()}});
    EXPECT_THAT(pool.record({set, 2}).hold().reason(), HasSubstr("limit of 100000 steps")) << command;
  }
  const SetId ranked = pool.submit(1, {{"rank", endless()}});
  EXPECT_EQ(pool.phase({ranked, 0}), protocol::HELD);
  EXPECT_LT(pool.most_steps_at_once, 4 * scheduler::steps_per_question);

  pool.edit({1}, "Requirements", "true");
  pool.act(Act::RELEASE, {1});
  EXPECT_THAT(pool.running(), SizeIs(3));
}

TEST_F(Fairness, SoAreThoseWhosePoliciesDo) {
  pool.submit(1, {{"on_exit_remove", endless()}});
  pool.submit(1, {{"periodic_remove", endless()}, {"periodic_release", "true"}});
  pool.exit({1, 0}, 0);
  EXPECT_THAT(pool.record({1, 0}).hold().reason(), HasSubstr("on_exit expressions"));
  pool.pass(2s);
  pool.interrupt({2, 0}, launch::RunState::ORDERED);
  pool.pass(1min);
  EXPECT_THAT(pool.record({2, 0}).hold().reason(), HasSubstr("periodic expressions"));
  EXPECT_EQ(pool.record({2, 0}).holds(), 1);
}

TEST_F(Fairness, AndThoseWhoseSlotMacrosDo) {
  std::string macros;
  for (int count = 0; count < 100; ++count) macros += "$$([isError(Slow)])";
  protocol::Request request = SimulatedPool::submission(
      1, {{"+Slow", endless()}, {"+Text", '"' + macros + '"'}, {"executable", "/bin/true"}});
  request.mutable_submit()->mutable_submissions(0)->clear_command_line();
  pool.call(request);
  EXPECT_EQ(pool.phase({1, 0}), protocol::HELD);
  EXPECT_LT(pool.most_steps_at_once, 3'000'000);
}

TEST_F(Fairness, MacrosThatTakeTooLongTogetherAreRefusedAndUseNoId) {
  std::string value;
  for (int count = 0; count < 90; ++count) value += "$EVAL(slow)";
  const protocol::Reply reply =
      pool.call(SimulatedPool::submission(1, {{"slow", endless()}, {"batch_name", value}}));
  EXPECT_THAT(reply.error(), HasSubstr("limit"));
  EXPECT_LT(pool.most_steps_at_once, 3'000'000);

  Lines many{{"slow", dear()}};
  for (int count = 0; count < 200; ++count) many.push_back({"+Note" + std::to_string(count), "$EVAL(slow)"});
  EXPECT_THAT(pool.call(SimulatedPool::submission(1, many)).error(), HasSubstr("steps"));
  EXPECT_EQ(pool.submit(1), 1);
}

TEST_F(Fairness, OneUsersLongPatrolDoesNotPutOffAnothersPolicy) {
  pool.submit(100, {{"hold", "true"}, {"periodic_remove", dear() + " || QDate < $(Process)"}});
  pool.user = "bob";
  pool.submit(1, {{"hold", "true"}, {"periodic_remove", "time() > QDate"}});
  pool.is_turned_by_hand = true;
  pool.now += 1s;
  pool.turn();
  EXPECT_EQ(pool.events({2, 0}), "000 009");
  EXPECT_GT(finish(), 3);
}

TEST_F(Fairness, ALongCancelLetsOthersInAndStartsNoneOfItsOwn) {
  pool.submit(3000, {{"log", "/logs/$(Process)"}, {"request_cpus", "3"}});
  pool.most_steps_at_once = 0;
  const Caller alice = begin(act_on(Act::CANCEL, 1));
  pool.interrupt({1, 0}, launch::RunState::ORDERED);
  EXPECT_TRUE(serves_bob());
  EXPECT_FALSE(pool.replies.contains(alice));
  finish();
  EXPECT_EQ(pool.replies.at(alice).acted().results(0).changed(), 3000);
  EXPECT_THAT(pool.running(), ElementsAre(JobId{2, 0}));
  EXPECT_EQ(pool.events({1, 2999}), "000 009");
  EXPECT_LT(pool.most_steps_at_once, 3 * steps_per_slice);
}

TEST_F(Fairness, ALongRetryQueuesEachJobOnce) {
  pool.submit(5000, {{"log", "/logs/$(Process)"}, {"request_cpus", "9"}});
  pool.act(Act::CANCEL, {1});
  protocol::Request retry = act_on(Act::RETRY, 1);
  retry.mutable_act()->add_only_phases(protocol::CANCELLED);
  const Caller alice = begin(retry);
  pool.turn();
  EXPECT_FALSE(pool.replies.contains(alice));
  finish();
  EXPECT_EQ(pool.replies.at(alice).acted().results(0).changed(), 5000);
  EXPECT_EQ(pool.replies.at(alice).acted().results(0).in_wrong_phase(), 0);
  EXPECT_EQ(pool.events({1, 4999}), "000 009 000");
}

TEST_F(Fairness, AWatchOfManyRangesIsNotCountedAgainAtEachTurn) {
  pool.submit(2000, {{"request_cpus", "9"}});
  protocol::Request watch;
  for (std::uint32_t proc = 0; proc < 2000; proc += 2) {
    protocol::JobRange& range = *watch.mutable_watch()->mutable_selection()->add_ranges();
    range.set_set(1);
    range.set_first(proc);
    range.set_count(1);
  }
  const Caller watcher = pool.send(watch);
  const classad::Tally tally;
  pool.turn();
  EXPECT_LT(tally.steps(), 10);
  pool.act(Act::CANCEL, {1, 1998});
  EXPECT_FALSE(pool.replies.contains(watcher));
  pool.act(Act::HOLD, {1});
  EXPECT_EQ(pool.replies.at(watcher).unfinished().held(), 999);
}

TEST(Window, UnlikeJobsJoinAFullLineAsItGetsShorterAndANewSetGetsIn) {
  SimulatedPool pool{{test::node("n1", 1)}, {}, {.groups = 3}};
  pool.submit(8, {{"request_memory", "1$(Process)"}});
  EXPECT_EQ(pool.accounts().accounts(0).waiting(), 3);
  EXPECT_THAT(pool.why({1, 7}).obstacle().subject(), HasSubstr("3 kinds of job"));
  const JobId urgent{pool.submit(1, {{"priority", "5"}}), 0};
  pool.exit({1, 0}, 0);
  EXPECT_THAT(pool.running(), ElementsAre(urgent));
  pool.exit(urgent, 0);
  for (std::uint32_t proc = 1; proc < 8; ++proc) pool.exit({1, proc}, 0);
  EXPECT_EQ(pool.phase({1, 7}), protocol::SUCCEEDED);
}

TEST(Quota, JobsAreBoundedForEachUserRetriesIncludedAndAcrossARestart) {
  protocol::Policy policy;
  policy.set_max_jobs_per_owner(5);
  SimulatedPool pool{{test::node("n1", 1)}, policy};
  pool.submit(5);
  EXPECT_THAT(pool.call(SimulatedPool::submission(1)).error(), HasSubstr("more than 5 jobs"));
  pool.exit({1, 0}, 1);
  EXPECT_EQ(pool.submit(1), 2);
  pool.crash();
  EXPECT_THAT(pool.call(act_on(Act::RETRY, 1)).error(), HasSubstr("MAX_JOBS_PER_OWNER"));
  EXPECT_EQ(pool.phase({1, 0}), protocol::FAILED);
  pool.act(Act::CANCEL, {2});
  EXPECT_EQ(pool.act(Act::RETRY, {1}), 1);
  pool.user = "bob";
  EXPECT_EQ(pool.submit(5), 3);
}

TEST(Quota, SplittingJobsThatHaveEditsTakesRoomButAWholeSetCanAlwaysBeCancelled) {
  for (const Act::Verb verb : {Act::CANCEL, Act::KILL, Act::RELEASE}) {
    SimulatedPool pool{{test::node("n1", 1)}, {}, {.bytes = 1 << 20}};
    pool.submit(1000, {{"hold", "true"}, {"request_cpus", "9"}, own_logs()[0]});
    pool.edit({1}, "Note", '"' + std::string(100'000, 'x') + '"');
    protocol::Request some = act_on(verb, 1);
    some.mutable_act()->clear_selection();
    for (std::uint32_t proc = 1; proc < 100; proc += 2) {
      protocol::JobRange& range = *some.mutable_act()->mutable_selection()->add_ranges();
      range.set_set(1);
      range.set_first(proc);
      range.set_count(1);
    }
    EXPECT_THAT(pool.call(some).error(), HasSubstr("1 MiB"));
    EXPECT_GT(pool.act(Act::CANCEL, {1}), 980);
    EXPECT_EQ(pool.phase({1, 999}), protocol::CANCELLED);
  }
}

TEST(Quota, APolicysReasonIsCutAndItsHoldsWaitForRoom) {
  SimulatedPool pool{{test::node("n1", 1)}, {}, {.bytes = 200 << 10}};
  pool.submit(100, {{"request_cpus", "9"},
                    {"periodic_hold", "true"},
                    {"periodic_hold_reason", "strcat(\"" + std::string(50'000, 'x') + "\", ProcId)"}});
  pool.pass(2s);
  EXPECT_EQ(pool.record({1, 0}).hold().reason(), std::string(4096, 'x') + "...");
  EXPECT_EQ(pool.phase({1, 99}), protocol::WAITING);
  for (std::uint32_t proc = 0; proc < 99; ++proc) pool.act(Act::CANCEL, {1, proc});
  pool.pass(20s);
  EXPECT_EQ(pool.phase({1, 99}), protocol::HELD);
}

TEST(Quota, SoAreSetsAndBytesWhichComeBackAsJobsLeave) {
  SimulatedPool pool{{test::node("n1", 1)}, {}, {.sets = 3, .bytes = 1 << 20}};
  const Lines large{{"unused", std::string(450'000, 'x')}, {"hold", "true"}};
  pool.submit(1, large);
  pool.submit(1, large);
  EXPECT_THAT(pool.call(SimulatedPool::submission(1, large)).error(),
              HasSubstr("1 MiB of submissions and edits"));
  const std::string text = '"' + std::string(100'000, 'x') + '"';
  EXPECT_FALSE(pool.edit({1}, "Note", text).has_error());
  EXPECT_THAT(pool.edit({2}, "Note", text).error(), HasSubstr("1 MiB"));
  pool.submit(1);
  EXPECT_THAT(pool.call(SimulatedPool::submission(1)).error(), HasSubstr("3 sets"));
  pool.act(Act::CANCEL, {1});
  EXPECT_FALSE(pool.edit({2}, "Note", text).has_error());
  EXPECT_EQ(pool.submit(1, large), 4);
}

}  // namespace
}  // namespace roost::controller
