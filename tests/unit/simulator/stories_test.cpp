// Stories of labs with several nodes or users.
#include <gmock/gmock.h>

#include "simulator/lab.h"

namespace roost::simulator {
namespace {

using namespace testing;

constexpr const char* cpu_heavy = "CpuIntensity = 90; GpuIntensity = 0; IOIntensity = 10;";
constexpr const char* gpu_heavy = "CpuIntensity = 20; GpuIntensity = 90; IOIntensity = 10;";
constexpr const char* io_heavy = "CpuIntensity = 20; GpuIntensity = 0; IOIntensity = 90;";
constexpr const char* by_kind =
    "(WantCpuIntensive =?= True) * CpuIntensity + (WantGpuIntensive =?= True) * GpuIntensity + "
    "(WantIOIntensive =?= True) * IOIntensity";

std::string slots_for_each_kind() {
  std::string config =
      "NUM_CPUS = 12\nNUM_SLOTS = 12\n"
      "STARTD_EXPRS = $(STARTD_EXPRS) \\\n WantCpuIntensive WantGpuIntensive WantIoIntensive\n";
  for (int slot = 1; slot <= 12; ++slot) {
    const char* kind = slot <= 8 ? "Cpu" : slot <= 10 ? "Gpu" : "Io";
    config += "SLOT" + std::to_string(slot) + "_Want" + kind + "Intensive = True\n";
  }
  return config;
}

void expect_each_kind_in_its_slots(Lab& lab, const std::string& rank) {
  const SetId io = lab.submit({.count = 64, .attributes = io_heavy + rank});
  const SetId gpu = lab.submit({.count = 64, .attributes = gpu_heavy + rank});
  const SetId cpu = lab.submit({.count = 256, .attributes = cpu_heavy + rank});
  lab.run();
  EXPECT_THAT(lab.slots(io), AllOf(SizeIs(64), Each(AnyOf(11, 12))));
  EXPECT_THAT(lab.slots(gpu), AllOf(SizeIs(64), Each(AnyOf(9, 10))));
  EXPECT_THAT(lab.slots(cpu), AllOf(SizeIs(256), Each(Le(8))));
  EXPECT_THAT(lab.starts(cpu), Each(0));
}

TEST(MixedWork, AJobsRankTakesItToASlotOfItsKind) {
  Lab lab{{"n[01-32] cpus=8 gpus=2"}, slots_for_each_kind()};
  expect_each_kind_in_its_slots(lab, std::string{"Rank = "} + by_kind);
}

TEST(MixedWork, ThePoolsRanksDoTheSame) {
  for (const char* setting : {"NEGOTIATOR_PRE_JOB_RANK = ", "NEGOTIATOR_POST_JOB_RANK = "}) {
    SCOPED_TRACE(setting);
    Lab lab{{"n[01-32] cpus=8 gpus=2"}, slots_for_each_kind() + setting + by_kind};
    expect_each_kind_in_its_slots(lab, "");
  }
}

TEST(MixedWork, OnlyThePreJobRankOverridesAJobsOwn) {
  for (const auto& [when, slot] : {std::pair{"PRE", 11}, {"POST", 1}}) {
    Lab lab{{"n1 cpus=8"}, slots_for_each_kind() + "NEGOTIATOR_" + when + "_JOB_RANK = " + by_kind};
    const SetId set = lab.submit({.attributes = std::string{io_heavy} + "Rank = -SlotID"});
    lab.run();
    EXPECT_THAT(lab.slots(set), ElementsAre(slot)) << when;
  }
}

TEST(MixedWork, WithoutSlotsACpuHeavyJobGoesWhereOtherKindsAre) {
  Lab lab{{"n[1-3] cpus=8 gpus=2"}};
  const auto on = [](const std::string& node) { return "Requirements = Machine == \"" + node + "\";"; };
  lab.submit({.count = 4, .attributes = cpu_heavy + on("n1")});
  lab.submit({.count = 2, .attributes = io_heavy + on("n3")});
  lab.submit({.attributes = gpu_heavy + on("n3") + "RequestGPUs = 1"});
  const SetId late = lab.submit({.attributes = cpu_heavy, .at = 1min});
  lab.run();
  EXPECT_THAT(lab.nodes(late), ElementsAre("n3"));
}

TEST(MixedWork, AnIoHeavySweepIsSpreadWhereFirstFitPilesItUp) {
  Lab lab{{"n[01-32] cpus=8 gpus=2"}};
  const SetId io = lab.submit({.count = 64, .attributes = io_heavy});
  const auto on_first_node = [&] {
    lab.run();
    return std::ranges::count(lab.nodes(io), "n01");
  };
  EXPECT_EQ(on_first_node(), 2);
  lab.pool.policy.set_first_fit(true);
  EXPECT_EQ(on_first_node(), 8);
}

// The GPU nodes come first by name, where first fit would fill them.
std::vector<std::string> small_lab() {
  return {"gpu[1-2] np=4 gpus=2 memory=32G", "node[1-2] np=4 memory=32G"};
}

TEST(SomeGpuNodes, GpuJobsRunOnlyThereAndQueueForTheCards) {
  Lab lab{small_lab()};
  const SetId set = lab.submit({.count = 6, .attributes = "RequestGPUs = 1"});
  lab.run();
  EXPECT_THAT(lab.nodes(set), Each(StartsWith("gpu")));
  EXPECT_THAT(lab.starts(set), ElementsAre(0, 0, 0, 0, 60, 60));
}

TEST(SomeGpuNodes, GpuJobsArePackedSoThatAWholeNodeStaysFree) {
  Lab lab{small_lab()};
  lab.submit({.count = 2, .attributes = "RequestGPUs = 1"});
  const SetId pair = lab.submit({.owner = "bob", .attributes = "RequestGPUs = 2", .at = 1min});
  lab.run();
  EXPECT_THAT(lab.starts(pair), ElementsAre(1));
}

TEST(SomeGpuNodes, OtherJobsRunAnywhereButThereLast) {
  Lab lab{small_lab()};
  const SetId first = lab.submit({.count = 8});
  const SetId rest = lab.submit({.count = 8, .at = 1min});
  lab.run();
  EXPECT_THAT(lab.nodes(first), AllOf(SizeIs(8), Each(StartsWith("node"))));
  EXPECT_THAT(lab.nodes(rest), AllOf(SizeIs(8), Each(StartsWith("gpu"))));
  EXPECT_THAT(lab.starts(rest), Each(1));
}

TEST(SomeGpuNodes, OneSettingKeepsTwoOfFourCoresForTheCards) {
  Lab lab{small_lab(), "CORES_KEPT_PER_GPU = 1"};
  const SetId sweep = lab.submit({.count = 40});
  const SetId training =
      lab.submit({.owner = "bob", .count = 4, .attributes = "RequestGPUs = 1", .at = 1min});
  lab.run();
  EXPECT_EQ(std::ranges::count(lab.starts(sweep), 0), 4 + 4 + 2 + 2);
  EXPECT_THAT(lab.starts(training), ElementsAre(1, 1, 1, 1));
}

TEST(SomeGpuNodes, AGpuJobMayUseTheKeptCores) {
  Lab lab{small_lab(), "CORES_KEPT_PER_GPU = 1"};
  const SetId wide = lab.submit({.count = 2, .attributes = "RequestGPUs = 1; RequestCpus = 4"});
  lab.run();
  EXPECT_THAT(lab.starts(wide), ElementsAre(0, 0));
}

TEST(SomeGpuNodes, JobsAreScheduledByResourcesOfTheLabsOwn) {
  Lab lab{{"a cpus=4", "b cpus=4 fpga=2 bigmem"}, "MACHINE_RESOURCE_Scanner = 1"};
  const SetId fpga = lab.submit({.count = 3, .attributes = "RequestFPGA = 1"});
  const SetId scans = lab.submit({.count = 3, .attributes = "RequestScanner = 1", .at = 5h});
  const SetId big = lab.submit({.attributes = "Requirements = bigmem", .at = 10h});
  lab.run();
  EXPECT_THAT(lab.nodes(fpga), ElementsAre("b", "b", "b"));
  EXPECT_THAT(lab.starts(fpga), ElementsAre(0, 0, 60));
  EXPECT_THAT(lab.starts(scans), ElementsAre(300, 300, 360));
  EXPECT_THAT(lab.nodes(big), ElementsAre("b"));
}

TEST(Sharing, ANewcomerDoesNotWaitForALongSweep) {
  Lab lab{{"n[1-2] cpus=4"}};
  lab.submit({.count = 1000});
  const SetId late = lab.submit({.owner = "bob", .at = 90min});
  lab.run();
  EXPECT_THAT(lab.starts(late), ElementsAre(120));
  lab.pool.policy.set_order(protocol::Policy::EASY);
  lab.run();
  EXPECT_THAT(lab.starts(late), ElementsAre(1000 / 8 * 60));
}

TEST(Sharing, TwoSweepsDivideThePoolByTheirOwnersWeights) {
  Lab lab{{"n[1-2] cpus=4"}, "SHARE_bob = weight=3"};
  lab.submit({.count = 400});
  const SetId bobs = lab.submit({.owner = "bob", .count = 400});
  lab.run();
  const auto in_first_day =
      std::ranges::count_if(lab.starts(bobs), [](auto minute) { return minute < 24 * 60; });
  EXPECT_NEAR(in_first_day, 24 * 6, 8);
}

TEST(Replay, AJobWaitsForThoseThatItComesAfter) {
  Lab lab{{"n cpus=2"}};
  const SetId first = lab.submit({.count = 3});
  const SetId after_all = lab.submit({.after = {{first, 0, UINT32_MAX}}});
  const SetId after_one = lab.submit({.after = {{first, 0, 1}, {99, 0, 1}}});
  lab.run();
  EXPECT_THAT(lab.starts(after_all), ElementsAre(120));
  EXPECT_THAT(lab.each(after_all, [](const simulator::Run& run) { return run.wait(); }), ElementsAre(0s));
  EXPECT_THAT(lab.starts(after_one), ElementsAre(60));
}

TEST(Replay, APaceStretchesWhatIsLeftOfEachRun) {
  Lab lab{{"n cpus=2"}};
  lab.submit({});
  lab.submit({.at = 30min});
  const Outcome& outcome =
      lab.run([](const Job&, auto on_node) { return 1.0 / static_cast<double>(on_node.size()); });
  EXPECT_EQ(outcome.runs.at(0).end, Time{90min});
  EXPECT_EQ(outcome.runs.at(1).end, Time{120min});
}

TEST(Replay, AGangCountsWithAllItsSlots) {
  Lab lab{{"n[1-2] cpus=2"}};
  const SetId gangs = lab.submit({.count = 2, .attributes = "JobUniverse = 11; MinHosts = 3"});
  lab.submit({.attributes = "JobUniverse = 11; MinHosts = 5"});
  EXPECT_THAT(lab.run().dropped, ElementsAre(Pair("needs more slots than there are", 1)));
  EXPECT_THAT(lab.starts(gangs), ElementsAre(0, 60));
  EXPECT_THAT(lab.each(gangs, [](const auto& run) { return run.cpus; }), Each(3));
}

TEST(Replay, JobsThatCanNeverStartAreCountedAndHoldNobodyUp) {
  Lab lab{{"n[1-2] cpus=2"}, "X_LIMIT = 1"};
  lab.submit({.attributes = "RequestCpus = 3"});
  lab.submit({.attributes = "Requirements = false"});
  lab.submit({.attributes = "ConcurrencyLimits = \"x:2\""});
  const SetId fine = lab.submit({});
  EXPECT_THAT(lab.run().dropped,
              UnorderedElementsAre(Pair("too large for any node", 1), Pair("matches no node", 1),
                                   Pair("never allowed to start", 1)));
  EXPECT_THAT(lab.starts(fine), ElementsAre(0));
}

}  // namespace
}  // namespace roost::simulator
