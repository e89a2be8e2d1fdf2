// Where jobs go, and the caps that hold them back.
#include <gmock/gmock.h>

#include "scheduler/lab.h"

namespace roost::test {
namespace {

using namespace std::chrono_literals;
using protocol::Obstacle;
using testing::ElementsAre;
using testing::SizeIs;

std::vector<std::string> nodes_in_use(const Lab& lab) {
  std::vector<std::string> nodes;
  for (const JobId id : lab.running()) nodes.push_back(lab.node_of(id));
  return nodes;
}

TEST(Matching, MemoryIsBookedExactly) {
  Lab lab{{node("n1", 16, 0, 65536)}};
  lab.submit({.count = 100, .ad = "RequestMemory = 10000"});
  EXPECT_THAT(lab.running(), SizeIs(6));
  lab.submit({.count = 9, .ad = "RequestMemory = 5536"});
  EXPECT_THAT(lab.running(), SizeIs(7));
}

TEST(Matching, BothSidesMustAgree) {
  Lab lab{{node("n1", 4), with(with(node("n2", 4), "HasTape", "true"), "Start", "TARGET.Owner == \"ben\"")}};
  const JobId refused = lab.submit({.ad = "Requirements = HasTape"});
  EXPECT_EQ(lab.node_of(lab.submit({.user = "ben", .ad = "Requirements = HasTape"})), "n2");
  EXPECT_EQ(lab.why(refused).obstacle().kind(), Obstacle::START);
  EXPECT_TRUE(lab.why(refused).never());
}

TEST(Matching, JobsDifferByWhateverEitherSidesExpressionsReach) {
  Lab lab{{with(with(node("n1", 4), "Start", "IsWelcome"), "IsWelcome", "TARGET.Project == \"x\"")}};
  lab.submit({.ad = R"(Requirements = Go; Go = Size > 1; Size = 1; Project = "x")"});
  lab.submit({.ad = R"(Requirements = Go; Go = Size > 1; Size = 2; Project = "y")"});
  const JobId wanted = lab.submit({.ad = R"(Requirements = Go; Go = Size > 1; Size = 2; Project = "x")"});
  EXPECT_THAT(lab.running(), ElementsAre(wanted));
}

TEST(Matching, OnlyJobsThatReadTheClockAreLookedAtAgain) {
  Lab lab{{node("n1", 4)}};
  lab.submit({.ad = "Requirements = false"});
  EXPECT_FALSE(lab.scheduler().next_pass());
  const JobId later = lab.submit({.ad = "Requirements = time() >= 1800000600"});
  const JobId deferred = lab.submit({.ad = "DeferralTime = 1800001200"});
  lab.pass(30min);
  EXPECT_EQ(lab.minutes_waited(later), 10);
  EXPECT_EQ(lab.minutes_waited(deferred), 20);
}

TEST(Matching, AnUnpinnedRequestCanTakeWhateverIsFree) {
  Lab lab{{node("n1", 8)}};
  lab.submit({.count = 3});
  const JobId greedy = lab.submit({.ad = "RequestCpus = TARGET.Cpus"});
  EXPECT_EQ(ads::amount_of(lab.job(greedy).run.value().booked(), "Cpus"), 5);
}

TEST(Matching, ThePoolsRanksComeBeforeAndAfterTheJobs) {
  const std::vector nodes{node("n1", 2), node("n2", 4), node("n3", 4, 0, 16384), node("n4", 8)};
  protocol::Policy policy;
  const auto chosen = [&](const std::string& ad) {
    Lab lab{nodes, policy};
    return lab.node_of(lab.submit({.ad = ad}));
  };
  EXPECT_EQ(chosen("Rank = Cpus"), "n4");
  policy.set_pre_job_rank("Cpus < 8");
  EXPECT_EQ(chosen("Rank = Cpus"), "n2");
  policy.set_post_job_rank("Memory");
  EXPECT_EQ(chosen("Rank = Cpus"), "n3");
  EXPECT_EQ(chosen("Rank = -Cpus"), "n1");
}

TEST(Matching, ASweepsRankFollowsTheNodesAsTheyFill) {
  Lab lab{{node("n1", 8), node("n2", 8)}};
  lab.submit({.ad = "RequestCpus = 2"});
  lab.submit({.count = 12, .ad = "Rank = TARGET.Cpus"});
  EXPECT_EQ(std::ranges::count(nodes_in_use(lab), "n2"), 7);
}

TEST(StaticSlots, EachTakesOneJobHoweverSmall) {
  Lab lab{{in_slots(node("n1", 12), 6)}};
  const JobId wide = lab.submit({.ad = "RequestCpus = 3"});
  lab.submit({.count = 10});
  EXPECT_THAT(lab.running(), SizeIs(6));
  EXPECT_EQ(lab.why(wide).obstacle().kind(), Obstacle::TOO_LITTLE);
  EXPECT_EQ(lab.why(wide).obstacle().available(), 2);
}

TEST(StaticSlots, EachJobGoesToASlotOfItsKind) {
  protocol::Node machine = in_slots(node("n1", 3), 3);
  *machine.mutable_slots(1) = with(machine.slots(1), "WantCpuIntensive", "true");
  *machine.mutable_slots(2) = with(machine.slots(2), "WantIoIntensive", "true");
  const std::string rank =
      "(WantCpuIntensive =?= True) * CpuIntensity + (WantIOIntensive =?= True) * IOIntensity";
  for (const bool is_the_pools : {false, true}) {
    protocol::Policy policy;
    if (is_the_pools) policy.set_post_job_rank(rank);
    Lab lab{{machine}, policy};
    const std::string own = is_the_pools ? "" : "; Rank = " + rank;
    EXPECT_EQ(lab.slot_of(lab.submit({.ad = "CpuIntensity = 10; IOIntensity = 90" + own})), "slot3@n1");
    EXPECT_EQ(lab.slot_of(lab.submit({.ad = "CpuIntensity = 90; IOIntensity = 10" + own})), "slot2@n1");
  }
}

TEST(StaticSlots, ANewLayoutDoesNotHandOutWhatRunningJobsHave) {
  Lab lab{{node("n1", 4)}};
  lab.submit({.ad = "RequestCpus = 3"});
  lab.reconfigure({in_slots(node("n1", 4), 4)}, {});
  lab.submit({.count = 8, .runs_for = 5h});
  EXPECT_THAT(lab.running(), SizeIs(2));
  lab.pass(1h);
  EXPECT_THAT(lab.running(), SizeIs(4));
}

TEST(Matching, APoolsOwnResourceIsBookedLikeAnyOther) {
  protocol::Node machine = node("n2", 8);
  *machine.add_resources() = *machine.mutable_slots(0)->add_resources() = resource("Fpga", 2);
  Lab lab{{node("n1", 8), machine}};
  lab.submit({.count = 5, .ad = "RequestFPGA = 1"});
  EXPECT_THAT(nodes_in_use(lab), ElementsAre("n2", "n2"));
}

protocol::Policy with_licences(double count) {
  protocol::Policy policy;
  (*policy.mutable_concurrency_limits())["matlab"] = count;
  return policy;
}

TEST(Caps, AConcurrencyLimitHoldsAcrossNodesUsersAndRestarts) {
  Lab lab{{node("n1", 2), node("n2", 8)}, with_licences(3)};
  lab.submit({.count = 2, .ad = R"(ConcurrencyLimits = "Matlab")"});
  lab.restart();
  lab.submit({.user = "ben", .count = 5, .ad = R"(ConcurrencyLimits = "matlab, unlimited:9")"});
  EXPECT_THAT(lab.running(), SizeIs(3));
  EXPECT_TRUE(lab.has_started(lab.submit({})));
}

TEST(Caps, AJobThatNeedsEveryLicenceIsNotStarvedByThoseThatNeedOne) {
  Lab lab{{node("n1", 8)}, with_licences(3)};
  for (const Duration time : {20min, 30min})
    lab.submit({.ad = R"(ConcurrencyLimits = "matlab")", .runs_for = time});
  lab.submit({.count = 99, .ad = R"(ConcurrencyLimits = "matlab")", .runs_for = 47min});
  const JobId all = lab.submit({.user = "ben", .ad = R"(ConcurrencyLimits = "matlab:3")"});
  lab.pass(1h);
  EXPECT_EQ(lab.minutes_waited(all), 47);
}

TEST(Caps, MaxMaterializeBoundsOneSet) {
  Lab lab{{node("n1", 8)}};
  for (int set = 0; set < 2; ++set) lab.submit({.count = 9, .ad = "JobMaterializeLimit = 3"});
  EXPECT_THAT(lab.running(), SizeIs(6));
  lab.pass(3h);
  EXPECT_TRUE(lab.waiting().empty());
}

TEST(Caps, MaxJobsPerMachineCountsOneSetOverAllOfAMachinesSlots) {
  Lab lab{{in_slots(node("n1", 8), 8), node("n2", 8)}};
  lab.submit({.count = 9, .ad = "MaxJobsPerMachine = 2"});
  EXPECT_THAT(nodes_in_use(lab), ElementsAre("n1", "n1", "n2", "n2"));
  EXPECT_EQ(lab.why({1, 4}).obstacle().kind(), Obstacle::JOBS_PER_MACHINE);
  lab.submit({.count = 9, .ad = "MaxJobsPerMachine = 1"});
  EXPECT_THAT(lab.running(), SizeIs(6));
}

TEST(Queues, EachHasItsNodesLimitsAndCaps) {
  protocol::Policy policy;
  protocol::Queue& queue = *policy.add_queues();
  queue.set_name("short");
  queue.add_nodes("fast*");
  queue.set_time_limit_ms(Duration{1h}.count());
  *queue.add_job_limits() = resource("Cpus", 2);
  *queue.add_caps() = resource("Jobs", 3);
  *queue.add_user_caps() = resource("Cpus", 2);
  Lab lab{{node("a", 4), node("fast1.lab", 8)}, policy};
  const auto obstacle = [&](const std::string& ad) {
    return lab.why(lab.submit({.ad = ad})).obstacle().kind();
  };
  EXPECT_EQ(obstacle(R"(BatchQueue = "short"; RequestCpus = 3)"), Obstacle::QUEUE_LIMIT);
  EXPECT_EQ(obstacle(R"(BatchQueue = "short"; AllowedJobDuration = 3601)"), Obstacle::QUEUE_LIMIT);
  EXPECT_EQ(obstacle(R"(BatchQueue = "shrot")"), Obstacle::NO_SUCH_QUEUE);
  for (const char* user : {"ada", "ben"})
    lab.submit({.user = user, .count = 9, .ad = R"(BatchQueue = "Short")"});
  EXPECT_THAT(nodes_in_use(lab), ElementsAre("fast1.lab", "fast1.lab", "fast1.lab"));
  EXPECT_EQ(lab.running("ada"), 2);
  EXPECT_EQ(lab.scheduler().queue_time_limit(lab.running().front()), 1h);
}

TEST(Gpus, OtherJobsGoToGpuNodesLast) {
  Lab lab{{node("gpu1", 2, 2), node("plain1", 3)}};
  lab.submit({.count = 4});
  EXPECT_THAT(nodes_in_use(lab), ElementsAre("plain1", "plain1", "plain1", "gpu1"));
}

TEST(Gpus, GpuJobsArePackedSoThatWholeNodesStayFree) {
  Lab lab{{node("gpu1", 8, 2), node("gpu2", 4, 2), node("gpu3", 4, 2), node("plain1", 8)}};
  const JobId one = lab.submit({.count = 2, .ad = "RequestGPUs = 1"});
  EXPECT_EQ(lab.node_of(one), lab.node_of({1, 1}));
  EXPECT_THAT(ads::find_resource(lab.job({1, 1}).run->booked(), "GPUs")->ids(), ElementsAre("card1"));
  lab.submit({.count = 3, .ad = "RequestGPUs = 2"});
  EXPECT_THAT(lab.running(), SizeIs(4));
}

protocol::Policy keeping_cores() {
  protocol::Policy policy;
  policy.set_cores_kept_per_gpu(1);
  return policy;
}

TEST(Gpus, CoresAreKeptForFreeCardsOnlyIfThatIsSet) {
  for (const bool keeps : {false, true}) {
    Lab lab{{node("gpu1", 4, 2)}, keeps ? keeping_cores() : protocol::Policy{}};
    lab.submit({.count = 9});
    EXPECT_THAT(lab.running(), SizeIs(keeps ? 2 : 4));
    lab.submit({.user = "ben", .count = 2, .ad = "RequestGPUs = 1"});
    EXPECT_EQ(lab.running("ben"), keeps ? 2 : 0);
  }
}

TEST(Gpus, AKeptCoreHasItsShareOfMemoryAndAGpuJobMayUseAnyCore) {
  Lab lab{{node("gpu1", 4, 2, 8000)}, keeping_cores()};
  EXPECT_EQ(lab.why(lab.submit({.ad = "RequestMemory = 4001"})).obstacle().kind(), Obstacle::KEPT_FOR_GPUS);
  EXPECT_TRUE(lab.has_started(lab.submit({.ad = "RequestCpus = 4; RequestGPUs = 1"})));
}

TEST(Gpus, WhatWasKeptForACardIsFreeOnceItsJobHasTakenLess) {
  Lab lab{{node("gpu1", 4, 1, 8000)}, keeping_cores()};
  lab.submit({.ad = "RequestMemory = 3000", .runs_for = 9h});
  const JobId plain = lab.submit({.ad = "RequestMemory = 4000"});
  lab.submit({.ad = "RequestGPUs = 1; RequestMemory = 100"});
  EXPECT_TRUE(lab.has_started(plain));
}

TEST(Mixing, AJobGoesWhereUnlikeJobsAre) {
  Lab lab{{node("n1", 4), node("n2", 4)}};
  const JobId computing = lab.submit({.ad = "CpuIntensity = 90; IOIntensity = 10"});
  const JobId reading = lab.submit({.ad = "CpuIntensity = 10; IOIntensity = 90"});
  EXPECT_EQ(lab.node_of(reading), lab.node_of(computing));
}

TEST(Mixing, TwoSweepsEndUpHalfAndHalfOnEachNode) {
  Lab lab{{node("n1", 4), node("n2", 4)}};
  lab.submit({.count = 4, .ad = "CpuIntensity = 100"});
  EXPECT_EQ(std::ranges::count(nodes_in_use(lab), "n1"), 2);
  lab.submit({.count = 4, .ad = "IOIntensity = 100"});
  EXPECT_THAT(lab.running(), SizeIs(8));
}

}  // namespace
}  // namespace roost::test
