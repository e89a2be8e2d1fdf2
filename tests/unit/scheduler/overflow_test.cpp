// Which jobs go to allocations on other clusters, and how many allocations they call for.
#include "ads/overflow.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "protocol/overflow.pb.h"
#include "scheduler/demand.h"
#include "scheduler/lab.h"

namespace roost::test {
namespace {

using namespace std::chrono_literals;
using protocol::Obstacle;
using testing::ElementsAre;
using testing::Pair;

std::string willing(const std::string& more = "JobPrio = 0") { return "WantOverflow = true; " + more; }

/// Of 4 cores, 4 GiB and an hour.
protocol::Node prospect(const std::string& name = "campus", int gpus = 0) {
  protocol::Outlet outlet;
  outlet.set_owner("ada");
  outlet.set_name(name);
  outlet.mutable_shape()->set_cpus(4);
  outlet.mutable_shape()->set_memory_mib(4096);
  outlet.mutable_shape()->set_gpus(gpus);
  outlet.mutable_shape()->set_time_ms(Duration{1h}.count());
  return ads::prospect_of(outlet, "X86_64");
}

void join(Lab& lab, Duration left) {
  std::vector<protocol::Node> nodes = lab.nodes();
  protocol::Node& joined = nodes.emplace_back(node(fmt::format("campus-{}", nodes.size()), 4, 0, 4096));
  *joined.mutable_tenancy() = prospect().tenancy();
  joined.mutable_tenancy()->set_allocation(nodes.size());
  joined.mutable_tenancy()->set_ends_at(to_millis(lab.now() + left));
  lab.reconfigure(nodes, lab.policy());
}

/// Wanted, and useful.
std::pair<std::uint32_t, std::uint32_t> demand(const Lab& lab, std::uint32_t most = 100) {
  const scheduler::Supply supply{"ada", "campus", 0, most};
  const auto [wanted, useful] = demand_for(lab.scheduler(), {&supply, 1}, lab.now()).allocations.at(0);
  return {wanted, useful};
}

TEST(Overflow, AnAllocationTakesItsOwnersWillingJobsOnceTheLabIsFull) {
  Lab lab{{node("lab", 1), prospect()}};
  join(lab, 1h);
  const JobId first = lab.submit({.ad = willing("Rank = Cpus")});
  const JobId foreign = lab.submit({.user = "ben", .ad = willing()}), unwilling = lab.submit({});
  const JobId second = lab.submit({.ad = willing()});
  EXPECT_EQ(lab.node_of(first), "lab");
  EXPECT_EQ(lab.node_of(second), "campus-2");
  EXPECT_THAT(lab.waiting(), ElementsAre(foreign, unwilling));
  EXPECT_EQ(lab.why(foreign).prospects_size() + lab.why(foreign).remedy_size(), 0);
  EXPECT_EQ(lab.why(unwilling).remedy().at(0).name(), "WantOverflow");
  for (int restarts = 0; restarts < 2; ++restarts, lab.restart()) {
    EXPECT_EQ(lab.account("ada").holding(), 1);
    EXPECT_EQ(ads::amount_of(lab.account("ada").held(), "Cpus"), 1);
  }
}

TEST(Overflow, WithoutCpusOfItsOwnAPoolSendsEveryJobAtOnce) {
  Lab lab{{node("login", 0), prospect()}};
  const JobId sweep = lab.submit({.count = 9}), wide = lab.submit({.ad = "RequestCpus = 5"});
  EXPECT_THAT(demand(lab), Pair(3, 3));
  EXPECT_THAT(demand(lab, 2), Pair(2, 2));
  EXPECT_EQ(lab.why(sweep).obstacle().kind(), Obstacle::ALLOCATION);
  EXPECT_TRUE(lab.why(wide).never());
  EXPECT_EQ(lab.why(wide).obstacle().available(), 4);
  EXPECT_EQ(lab.reserved(), JobId{});
  join(lab, 1h);
  EXPECT_THAT(demand(lab), Pair(2, 2));

  Lab with_drained_node{{}};
  with_drained_node.reconfigure({node("login", 0), prospect()}, {}, {.resting_nodes = {node("n1", 4)}});
  with_drained_node.submit({});
  EXPECT_THAT(demand(with_drained_node), Pair(0, 0));
}

TEST(Overflow, DemandIsWhatTheJobsWouldFill) {
  const std::pair<const char*, int> cases[] = {
      {"RequestCpus = 3", 8},
      {"RequestMemory = 2048", 4},
      {"RequestGPUs = 1", 0},
      {"JobMaterializeLimit = 5", 2},
      {"MaxJobsPerMachine = 3", 3},
      {"DeferralTime = 1900000000", 0},
      {"JobUniverse = 12", 0},
      {"AllowedJobDuration = 3000", 2},
      {"AllowedJobDuration = 3600", 0},
      {"OutlastedAllocation = 3500", 0},
      {"OutlastedAllocation = 3500; WhenToTransferOutput = \"ON_EXIT_OR_EVICT\"", 2},
      {R"(FailedOnNodes = "campus-7")", 0},
      {"Requirements = TARGET.UnknownSoFar > 3", 2},
      {R"(Requirements = Machine == "login")", 0},
      {"JobUniverse = 11; MinHosts = 2", 4},
      {"JobUniverse = 11; MinHosts = 5", 0},
      {"JobUniverse = 11; MinHosts = 2; OnDistinctNodes = true", 0}};
  for (const auto& [ad, allocations] : cases) {
    Lab lab{{node("login", 0), prospect()}};
    lab.submit({.count = 8, .ad = ad});
    EXPECT_THAT(demand(lab), Pair(allocations, allocations)) << ad;
  }
}

TEST(Overflow, AllocationsThatAreComingAreFilledBeforeOthersAreAskedFor) {
  Lab lab{{node("login", 0), prospect("cores"), prospect("cards", 1)}};
  lab.submit({.ad = "RequestGPUs = 1"});
  lab.submit({.count = 11});
  const scheduler::Supply supplies[] = {{"ada", "cores", 0, 9}, {"ada", "cards", 2, 9}};
  const auto found = demand_for(lab.scheduler(), supplies, lab.now()).allocations;
  EXPECT_EQ(found[0].wanted, 1);
  EXPECT_EQ(found[1].wanted, 2);
}

TEST(Overflow, WhatTheLabWillStartSoonCallsForNoAllocation) {
  Lab lab{{node("lab", 1), prospect()}};
  EXPECT_FALSE(demand_for(lab.scheduler(), std::array{scheduler::Supply{"ada", "campus", 0, 1}}, lab.now())
                   .look_again);
  lab.submit({.count = 6, .ad = willing(), .runs_for = 4s});
  EXPECT_THAT(demand(lab), Pair(0, 2));
  lab.pass(11s);
  EXPECT_THAT(demand(lab), Pair(0, 1));
  lab.pass(1min);

  // These look as short, and are not.
  lab.submit({.count = 3, .ad = willing(), .runs_for = 1h});
  lab.pass(11s);
  EXPECT_THAT(demand(lab), Pair(1, 1));
}

TEST(Overflow, NoJobStartsThatIsKnownNotToFitInTheTimeLeft) {
  Lab lab{{node("login", 0), prospect()}};
  join(lab, 30min);
  const JobId limited = lab.submit({.ad = "AllowedJobDuration = 2000", .program = "other"});
  lab.submit({.count = 6, .runs_for = 20min});
  EXPECT_EQ(lab.running("ada"), 4);
  lab.pass(21min);
  EXPECT_EQ(lab.running("ada"), 0);
  EXPECT_EQ(lab.why({2, 4}).obstacle().kind(), Obstacle::OUT_OF_TIME);
  EXPECT_EQ(lab.why(limited).tallies(0).obstacle().kind(), Obstacle::OUT_OF_TIME);
  EXPECT_THAT(demand(lab), Pair(1, 1));
  join(lab, 58min);
  EXPECT_EQ(lab.running("ada"), 3);
}

TEST(Overflow, AGangIsNeverSplitBetweenAnAllocationAndAnotherNode) {
  Lab lab{{node("lab", 2), prospect()}};
  join(lab, 1h);
  join(lab, 1h);
  const JobId too_wide = lab.submit({.ad = willing("JobUniverse = 11; MinHosts = 5")});
  const JobId gangs = lab.submit({.count = 3, .ad = willing("JobUniverse = 11; MinHosts = 3")});
  EXPECT_TRUE(lab.why(too_wide).never());
  EXPECT_EQ(lab.slot_of(gangs), "slot1@campus-2 slot1@campus-2 slot1@campus-2");
  EXPECT_THAT(lab.waiting(), ElementsAre(too_wide, JobId{2, 2}));
  EXPECT_FALSE(lab.why({2, 2}).never());
  EXPECT_EQ(lab.reserved(), JobId{});
}

}  // namespace
}  // namespace roost::test
