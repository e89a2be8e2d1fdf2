// Whose job starts when: fair share, the reservation, and backfill.
#include <gmock/gmock.h>

#include "scheduler/lab.h"

namespace roost::test {
namespace {

using namespace std::chrono_literals;
using protocol::Obstacle;
using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::Le;
using testing::SizeIs;

/// Fills the cores with jobs that end at different times, a step apart, as in a pool that has long been busy.
void stagger(Lab& lab, int cores, Duration step, const std::string& user = "ada") {
  for (int core = 1; core <= cores; ++core) lab.submit({.user = user, .runs_for = core * step});
}

TEST(Order, PriorityGoesBeforeAgeAlsoInAFullQueue) {
  Lab lab{{node("n1", 1)}};
  lab.submit({.count = 3});
  const JobId urgent = lab.submit({.ad = "JobPrio = 5"});
  lab.pass(1h);
  EXPECT_THAT(lab.running(), ElementsAre(urgent));
  lab.pass(1h);
  EXPECT_THAT(lab.running(), ElementsAre(JobId{1, 1}));
}

TEST(Order, PriorityCountsOnlyAmongOneUsersJobs) {
  Lab lab{{node("n1", 2)}};
  lab.submit({.count = 9, .ad = "JobPrio = 1000"});
  lab.submit({.user = "ben"});
  lab.pass(1h);
  EXPECT_EQ(lab.running("ben"), 1);
}

TEST(FairShare, ANewcomerGetsTheNextSlotThatIsNotReserved) {
  for (const Duration age : {Duration{5h}, Duration{72h}}) {
    Lab lab{{node("n1", 4)}};
    stagger(lab, 4, 1h);
    lab.submit({.count = 2000, .runs_for = 4h});
    lab.submit({.user = "cy", .count = 2000, .runs_for = 4h});
    lab.pass(age);
    const JobId newcomer = lab.submit({.user = "ben", .runs_for = 4h});
    lab.pass(2h);
    EXPECT_TRUE(lab.has_started(newcomer)) << "behind sweeps that are " << age / 1h << " hours old";
  }
}

TEST(FairShare, ANewcomerIsNotPutBehindManyOldSetsOfMixedWidths) {
  Lab lab{{node("n1", 4)}};
  for (int set = 0; set < 90; ++set) {
    lab.submit({.user = set % 2 == 0 ? "ada" : "cy",
                .ad = "RequestCpus = " + std::to_string(1 + set % 3),
                .runs_for = 3h});
  }
  lab.pass(49h);
  const JobId newcomer = lab.submit({.user = "ben"});
  lab.pass(6h);
  EXPECT_TRUE(lab.has_started(newcomer));
}

TEST(FairShare, ThreeLongSweepsGetEqualShares) {
  Lab lab{{node("n1", 6), node("n2", 6)}};
  lab.submit({.user = "ada", .count = 2000, .runs_for = 37min});
  lab.submit({.user = "ben", .count = 500, .runs_for = 3h});
  lab.submit({.user = "cy", .count = 500, .ad = "RequestCpus = 2", .runs_for = 110min});
  lab.pass(120h);
  for (const char* user : {"ada", "ben", "cy"}) EXPECT_NEAR(lab.account(user).core_hours(), 480, 48) << user;
}

TEST(FairShare, ItIsTheDominantResourceThatIsSharedEqually) {
  Lab lab{{node("n1", 18, 0, 36000)}};
  lab.submit({.user = "ada", .count = 900, .ad = "RequestCpus = 1; RequestMemory = 4000", .runs_for = 61min});
  lab.submit({.user = "ben", .count = 900, .ad = "RequestCpus = 3; RequestMemory = 1000", .runs_for = 47min});
  lab.pass(96h);
  // Two thirds of the memory for one, and two thirds of the cores for the other.
  EXPECT_NEAR(lab.account("ada").core_hours() / 96, 6, 0.7);
  EXPECT_NEAR(lab.account("ben").core_hours() / 96, 12, 1.4);
}

TEST(FairShare, WhoeverHoldsAllTheGpusHasHadTheWholePool) {
  Lab lab{{node("n1", 16, 2)}};
  lab.submit({.ad = "RequestGPUs = 2"});
  lab.submit({.user = "ben", .ad = "RequestCpus = 4"});
  EXPECT_EQ(lab.account("ada").holding(), 1);
  EXPECT_EQ(lab.account("ben").holding(), 0.25);
}

TEST(FairShare, AWeightOfThreeGetsThreeTimesAsMuch) {
  protocol::Policy policy;
  (*policy.mutable_shares())["ben"].set_weight(3);
  Lab lab{{node("n1", 8)}, policy};
  lab.submit({.user = "ada", .count = 900, .runs_for = 61min});
  lab.submit({.user = "ben", .count = 900, .runs_for = 67min});
  lab.pass(72h);
  EXPECT_NEAR(lab.account("ben").core_hours() / lab.account("ada").core_hours(), 3, 0.4);
}

TEST(FairShare, ACapHoldsEvenInAnEmptyPoolAndHoldsUpNobodyElse) {
  protocol::Policy policy;
  *policy.mutable_default_share()->add_caps() = resource("Cpus", 3);
  *(*policy.mutable_shares())["ben"].add_caps() = resource("Cpus", 5);
  Lab lab{{node("n1", 16)}, policy};
  for (const char* user : {"ada", "ben"}) lab.submit({.user = user, .count = 9});
  EXPECT_EQ(lab.running("ada"), 3);
  EXPECT_EQ(lab.running("ben"), 5);
}

TEST(FairShare, UseFadesByHalfInADayAndSurvivesARestart) {
  Lab lab{{node("n1", 4)}};
  lab.submit({.count = 4, .runs_for = 24h});
  lab.pass(12h);
  lab.restart();
  lab.pass(12h);
  EXPECT_NEAR(lab.account("ada").usage(), 0.5, 1e-6);
  lab.restart();
  lab.pass(24h);
  EXPECT_NEAR(lab.account("ada").usage(), 0.25, 1e-6);
  EXPECT_NEAR(lab.account("ada").core_hours(), 96, 1e-6);
}

TEST(FairShare, YesterdaysHeavyUserGetsLessTodayButIsNotShutOut) {
  Lab lab{{node("n1", 8)}};
  lab.submit({.count = 8, .runs_for = 24h});
  for (const char* user : {"ada", "ben"}) lab.submit({.user = user, .count = 99});
  lab.pass(25h);
  EXPECT_THAT(lab.running("ada"), AllOf(Ge(1), Le(3)));
}

TEST(NiceJobs, TheyTakeOnlyWhatNobodyElseWants) {
  Lab lab{{node("n1", 4)}};
  lab.submit({.user = "ben", .count = 99, .ad = "NiceUser = true"});
  EXPECT_EQ(lab.running("ben"), 4);
  lab.submit({.count = 10});
  lab.pass(2h);
  EXPECT_EQ(lab.running("ben"), 0);
  lab.pass(1h);
  EXPECT_EQ(lab.running("ben"), 2);
  EXPECT_EQ(lab.account("ben").usage(), 0);
}

TEST(NiceJobs, TheyDoNotSlipIntoAGapThatAWiderJobWaitsToSeeGrow) {
  Lab lab{{node("n1", 4), node("n2", 4)}};
  lab.submit({.count = 2, .ad = "RequestCpus = 3"});
  const JobId wide = lab.submit({.count = 2, .ad = "RequestCpus = 4"});
  const JobId nice = lab.submit({.user = "ben", .ad = "NiceUser = true", .runs_for = 9h});
  lab.pass(2h);
  EXPECT_EQ(lab.minutes_waited({wide.set, 1}), 60);
  EXPECT_EQ(lab.minutes_waited(nice), 120);
}

/// Four cores: one is free, and three are taken for three hours by a job that says so. A wide job waits.
struct Backfill : testing::Test {
  Lab lab{{node("n1", 4)}};
  JobId wide;

  void block() {
    lab.submit({.user = "cy", .ad = "RequestCpus = 3; AllowedJobDuration = 10800", .runs_for = 3h});
    wide = lab.submit({.user = "ben", .ad = "RequestCpus = 4"});
  }
};

TEST_F(Backfill, OnlyAJobThatWillBeGoneInTimeMayStart) {
  block();
  const JobId slow = lab.submit({.ad = "AllowedJobDuration = 36000"});
  const JobId quick = lab.submit({.ad = "AllowedJobDuration = 7200"});
  EXPECT_TRUE(lab.has_started(quick));
  EXPECT_EQ(lab.why(slow).obstacle().kind(), Obstacle::IN_USE);
  lab.cancel({quick});
  EXPECT_EQ(lab.why(slow).obstacle().kind(), Obstacle::RESERVED);
  EXPECT_EQ(lab.why(slow).rival().owner(), "ben");
  EXPECT_EQ(from_millis(lab.why(wide).expected_start()), lab.now() + 3h);
  lab.pass(3h);
  EXPECT_EQ(lab.minutes_waited(wide), 180);
}

TEST_F(Backfill, ALongJobMayHaveWhatTheReservedOneWillNotNeed) {
  lab.submit({.ad = "RequestCpus = 2"});
  lab.submit({.user = "ben", .ad = "RequestCpus = 3"});
  lab.submit({.user = "cy", .count = 2, .ad = "AllowedJobDuration = 360000", .runs_for = 99h});
  EXPECT_EQ(lab.running("cy"), 1);
}

TEST_F(Backfill, WithoutALimitTheOwnersHistoryTells) {
  lab.submit({.runs_for = 10min, .program = "plot"});
  lab.submit({.runs_for = 9h, .program = "train"});
  lab.pass(9h);
  lab.restart();
  block();
  EXPECT_FALSE(lab.has_started(lab.submit({.program = "train"})));
  EXPECT_TRUE(lab.has_started(lab.submit({.program = "plot"})));
}

TEST_F(Backfill, SiblingsTellMoreThanHistory) {
  lab.submit({.runs_for = 9h});
  lab.pass(9h);
  lab.submit({.count = 99, .ad = "JobMaterializeLimit = 1", .runs_for = 25min});
  block();
  lab.pass(170min);
  EXPECT_TRUE(lab.has_started({2, 6}));
  lab.pass(10min);
  EXPECT_FALSE(lab.has_started({2, 7}));
  EXPECT_EQ(lab.minutes_waited(wide), 180);
}

TEST_F(Backfill, AJobThatOutlivesItsEstimateRunsOnAndIsTheLastToDelayTheReservedOne) {
  lab.submit({.runs_for = 1min});
  lab.pass(1min);
  block();
  const JobId liar = lab.submit({.count = 50, .runs_for = 10h});
  ASSERT_TRUE(lab.has_started(liar));
  for (const char* user : {"di", "ed", "flo"}) lab.submit({.user = user, .count = 50, .runs_for = 7h});
  lab.pass(9h);
  EXPECT_THAT(lab.running(), testing::Contains(liar));
  lab.pass(9h);
  EXPECT_THAT(lab.minutes_waited(wide), AllOf(Ge(600), Le(720)));
}

TEST(Reservation, AStreamOfWrongEstimatesCannotPutAJobOffWithoutBound) {
  for (const std::string limit : {"", "AllowedJobDuration = 14400"}) {
    Lab lab{{node("n1", 8)}};
    stagger(lab, 8, 30min);
    const JobId wide = lab.submit({.user = "ben", .ad = "RequestCpus = 8"});
    // Each has a history of one-minute jobs, and then takes four hours.
    for (int user = 0; user < 40; ++user) {
      const std::string name = "user" + std::to_string(user);
      lab.submit({.user = name, .ad = "AllowedJobDuration = 60", .runs_for = 1min});
      lab.pass(10min);
      lab.submit({.user = name, .count = 2, .ad = limit, .runs_for = 239min});
      lab.pass(20min);
    }
    EXPECT_THAT(lab.minutes_waited(wide), AllOf(Ge(240), Le(16 * 60))) << limit;
  }
}

TEST(Reservation, AWideJobIsNotStarvedByItsOwnersOrAnyonesNarrowOnes) {
  for (const char* user : {"ada", "ben"}) {
    Lab lab{{node("n1", 8)}};
    stagger(lab, 8, 7min);
    const JobId wide = lab.submit({.user = user, .ad = "RequestCpus = 8"});
    lab.submit({.count = 999, .runs_for = 56min});
    lab.pass(3h);
    EXPECT_THAT(lab.minutes_waited(wide), AllOf(Ge(56), Le(2 * 56))) << user;
  }
}

TEST(Reservation, AHeavyUsersWideJobStartsThoughLighterUsersNeverStop) {
  Lab lab{{node("n1", 4)}};
  lab.submit({.count = 4, .runs_for = 48h});
  for (const int user : {1, 2, 3, 4, 5, 6}) {
    lab.submit({.user = "user" + std::to_string(user), .count = 500, .runs_for = 50min + user * 7min});
  }
  const JobId wide = lab.submit({.ad = "RequestCpus = 4"});
  lab.pass(120h);
  EXPECT_TRUE(lab.has_started(wide));
}

TEST(Reservation, TheFewJobsOfASetDoNotEachWaitADayAnew) {
  Lab lab{{node("n1", 8)}};
  lab.submit({.count = 8, .runs_for = 20h});
  for (const int user : {1, 2, 3, 4, 5, 6, 7, 8}) {
    lab.submit({.user = "user" + std::to_string(user), .count = 500, .runs_for = 50min + user * 7min});
  }
  const JobId first = lab.submit({.count = 2, .ad = "RequestCpus = 8", .runs_for = 3h});
  lab.pass(120h);
  ASSERT_TRUE(lab.has_started({first.set, 1}));
  EXPECT_LE(lab.minutes_waited({first.set, 1}) - lab.minutes_waited(first), 6 * 60);
}

TEST(Reservation, OverdueWideJobsDoNotStarveAnOlderNarrowOne) {
  Lab lab{{node("n1", 4)}};
  lab.submit({.user = "ben", .ad = "RequestCpus = 4", .runs_for = 23h});
  const JobId narrow = lab.submit({.user = "ben", .ad = "AllowedJobDuration = 36000"});
  lab.edit(narrow, {{"DeferralTime", std::to_string(to_seconds(lab.now() + 30h))}});
  for (int set = 0; set < 90; ++set)
    lab.submit({.user = "user" + std::to_string(set % 5), .ad = "RequestCpus = 4", .runs_for = 2h});
  lab.pass(48h);
  EXPECT_TRUE(lab.has_started(narrow));
}

TEST(Reservation, ItIsKeptUntilTheStartThroughNewcomersRestartsAndNewSettings) {
  Lab lab{{node("n1", 4)}};
  stagger(lab, 4, 1h);
  const JobId wide = lab.submit({.ad = "RequestCpus = 4"});
  lab.pass(90min);
  lab.submit(
      {.user = "ben", .count = 9, .ad = "RequestCpus = 2; AllowedJobDuration = 360000", .runs_for = 99h});
  EXPECT_EQ(lab.reserved(), wide);
  lab.restart();
  EXPECT_EQ(lab.reserved(), wide);
  protocol::Policy policy;
  (*policy.mutable_shares())["ben"].set_weight(100);
  lab.reconfigure({node("a0", 1), node("n1", 4)}, policy);
  EXPECT_EQ(lab.reserved(), wide);
  lab.pass(3h);
  EXPECT_EQ(lab.minutes_waited(wide), 240);
}

/// Both nodes are full, and the one to clear first is reserved. Without that, a newcomer would go next.
struct ReservedNode : testing::Test {
  Lab lab{{node("n1", 4), node("n2", 4)}};
  JobId wide;

  ReservedNode() {
    lab.submit({.ad = "RequestCpus = 4; AllowedJobDuration = 7200", .runs_for = 2h});
    lab.submit({.ad = "RequestCpus = 4; AllowedJobDuration = 36000", .runs_for = 10h});
    wide = lab.submit({.ad = "RequestCpus = 4"});
    lab.submit({.user = "ben", .count = 99, .runs_for = 99h});
  }
};

TEST_F(ReservedNode, TheReservationWaitsForItWhenAnotherReportsFirst) {
  lab.reconfigure({}, {});
  lab.reconfigure({node("n2", 4)}, {});
  lab.pass(1min);
  lab.reconfigure({node("n1", 4), node("n2", 4)}, {});
  EXPECT_EQ(lab.reserved(), wide);
  lab.pass(2h);
  EXPECT_EQ(lab.minutes_waited(wide), 120);
}

TEST_F(ReservedNode, TheJobIsGivenAnotherIfItStaysAway) {
  lab.reconfigure({node("n2", 4)}, {});
  lab.pass(10h);
  EXPECT_EQ(lab.node_of(wide), "n2");
}

TEST_F(ReservedNode, TheJobIsGivenAnotherIfItShrinks) {
  lab.reconfigure({node("n1", 2), node("n2", 4)}, {});
  lab.pass(10h);
  EXPECT_EQ(lab.node_of(wide), "n2");
}

TEST(Reservation, AJobThatCanNeverRunHoldsNobodyUp) {
  Lab lab{{node("n1", 4)}};
  for (const char* ad : {"RequestCpus = 5", "Requirements = HasTape", "RequestCpus = -1"})
    lab.submit({.ad = ad});
  lab.submit({.count = 4});
  EXPECT_THAT(lab.running(), SizeIs(4));
  EXPECT_EQ(lab.reserved(), JobId{});
}

TEST_F(Backfill, CancellingTheReservedJobLetsTheOthersIn) {
  block();
  const JobId slow = lab.submit({.ad = "AllowedJobDuration = 36000"});
  lab.cancel({wide});
  EXPECT_TRUE(lab.has_started(slow));
}

TEST(Reservation, TheJobTakesAnyOtherNodeThatComesFreeFirst) {
  Lab lab{{node("n1", 4), node("n2", 4)}};
  lab.submit({.ad = "RequestCpus = 4; AllowedJobDuration = 7200", .runs_for = 2h});
  lab.submit({.ad = "RequestCpus = 4; AllowedJobDuration = 36000", .runs_for = 10min});
  const JobId wide = lab.submit({.ad = "RequestCpus = 4"});
  lab.pass(10min);
  EXPECT_EQ(lab.node_of(wide), "n2");
}

}  // namespace
}  // namespace roost::test
