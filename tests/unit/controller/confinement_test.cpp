#include "controller/confinement.h"

#include <gmock/gmock.h>

#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

/// Two sockets of six cores. Core n has the CPUs n and n + 12.
protocol::Node two_by_six_by_two() {
  protocol::Node node = test::node("n1", 12);
  for (std::uint32_t number = 0; number < 12; ++number) {
    protocol::Core& core = *node.add_cores();
    core.set_numa_node(number / 6);
    core.add_cpus(number);
    core.add_cpus(number + 12);
  }
  return node;
}

std::vector<std::uint32_t> choose(std::int64_t count, const std::set<std::uint32_t>& taken) {
  return choose_cores(two_by_six_by_two(), count, taken);
}

TEST(ChooseCores, AJobGetsBothThreadsOfEachCoreAndOneTakenThreadRulesACoreOut) {
  EXPECT_THAT(choose(2, {}), ElementsAre(0, 12, 1, 13));
  EXPECT_THAT(choose(1, {12}), ElementsAre(1, 13));
}

TEST(ChooseCores, ItGoesToTheFullestSocketThatHasRoom) {
  const std::set<std::uint32_t> taken{0, 6, 8, 9, 11};
  EXPECT_THAT(choose(2, taken), ElementsAre(7, 19, 10, 22));
  EXPECT_THAT(choose(3, taken), ElementsAre(1, 13, 2, 14, 3, 15));
}

TEST(ChooseCores, ItSpansSocketsOnlyWhenItMustAndGetsNothingIfTooFewAreFree) {
  const std::set<std::uint32_t> taken{0, 2, 4, 6, 7, 8, 9};
  EXPECT_THAT(choose(4, taken), ElementsAre(1, 13, 3, 15, 5, 17, 10, 22));
  EXPECT_THAT(choose(6, taken), IsEmpty());
  EXPECT_THAT(choose(12, {}), SizeIs(24));
  EXPECT_THAT(choose(0, {}), IsEmpty());
}

TEST(Pinning, CoresToWhichAnOutsiderIsPinnedAreTakenLast) {
  SimulatedPool pool{{two_by_six_by_two()}, {}};
  protocol::Sighting sighting;
  sighting.add_pinned_cpus(12);
  pool.sight("n1", sighting);
  const SetId set = pool.submit(12);
  EXPECT_THAT(pool.record({set, 0}).run().confinement().cpus(), ElementsAre(1, 13));
  EXPECT_THAT(pool.record({set, 11}).run().confinement().cpus(), ElementsAre(0, 12));
}

TEST(Pinning, RunsShareNoCpuAsTheyComeAndGoAndAcrossARestart) {
  SimulatedPool pool{{two_by_six_by_two()}, {}};
  test::Dice dice{1};
  for (int round = 0; round < 30; ++round) {
    pool.submit(1, {{"request_cpus", std::to_string(dice.between(1, 7))}});
    if (dice.one_in(5)) pool.crash();
    if (round > 3) pool.exit(dice.pick(pool.running()), 0);
    std::set<std::uint32_t> taken;
    for (const JobId job : pool.running()) {
      const protocol::Run run = pool.record(job).run();
      EXPECT_EQ(run.confinement().cpus_size(), 2 * ads::amount_of(run.booked(), "Cpus"));
      for (const std::uint32_t cpu : run.confinement().cpus()) EXPECT_TRUE(taken.insert(cpu).second);
    }
  }
}

TEST(Confinement, OnlyMemoryThatIsStatedOrEditedInIsALimit) {
  SimulatedPool pool;
  pool.submit(1);
  pool.submit(1, {{"request_memory", "1G"}});
  pool.submit(1, {{"hold", "true"}});
  pool.edit({3}, "requestmemory", "512");
  pool.act(protocol::Act::RELEASE, {3});
  const auto limit_kib = [&](SetId set) { return pool.launches({set, 0}).at(0).confinement().memory_kib(); };
  EXPECT_EQ(limit_kib(1), 0);
  EXPECT_EQ(limit_kib(2), 1 << 20);
  EXPECT_EQ(limit_kib(3), 512 << 10);
}

}  // namespace
}  // namespace roost::controller
