#include <gmock/gmock.h>

#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::Obstacle;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

/// It really has 8 cores and 8192 MiB.
SimulatedPool declaring(int cpus, int memory) {
  protocol::Node node = test::node("n1", cpus, 0, memory);
  node.mutable_hardware()->set_cores(8);
  node.mutable_hardware()->set_memory_mib(8192);
  node.set_all_runs_memory_mib(7792);
  node.set_outsider_grace_ms(Duration{10min}.count());
  return {{node}, {}};
}

protocol::Sighting outside_use(double cores, std::int64_t memory_mib) {
  protocol::Sighting sighting;
  sighting.set_outside_cores(cores);
  sighting.set_outside_memory_mib(memory_mib);
  protocol::Outsider& outsider = *sighting.add_outsiders();
  outsider.set_user("ben");
  outsider.set_program("matlab");
  outsider.add_arguments("--secret");
  outsider.set_cores(cores);
  outsider.set_memory_mib(memory_mib);
  return sighting;
}

TEST(OutsideUse, ComesOutOfTheSlackFirstAndCostsAFictitiousSizeNothing) {
  for (const auto& [declared, outside, running] :
       {std::tuple{8, 0.3, 8}, {8, 2.9, 5}, {6, 2.0, 6}, {6, 3.0, 5}, {9, 8.0, 9}}) {
    SimulatedPool pool = declaring(declared, 8192);
    pool.sight("n1", outside_use(outside, 0));
    pool.submit(20);
    EXPECT_THAT(pool.running(), SizeIs(running)) << declared << " declared, " << outside << " in use";
  }
  for (const auto& [declared, outside, running] :
       {std::tuple{8192, 400, 4}, {8192, 2000, 3}, {4096, 4096, 2}, {4096, 4200, 1}, {10240, 8000, 5}}) {
    SimulatedPool pool = declaring(8, declared);
    pool.sight("n1", outside_use(0, outside));
    pool.submit(20, {{"request_memory", "2048"}});
    EXPECT_THAT(pool.running(), SizeIs(running)) << declared << " declared, " << outside << " in use";
  }
}

TEST(OutsideUse, OfMemoryKeepsAJobOutForAsLongAsItLastsAndSmallerOnesGoAhead) {
  SimulatedPool pool = declaring(8, 8192);
  pool.sight("n1", outside_use(0, 4096));
  const JobId large{pool.submit(1, {{"request_cpus", "8"}, {"request_memory", "6G"}}), 0};
  pool.pass(5h);
  const protocol::Explanation why = pool.why(large);
  EXPECT_EQ(why.obstacle().kind(), Obstacle::OUTSIDE_USE);
  EXPECT_FALSE(why.never());
  EXPECT_EQ(why.outsiders().at(0).program(), "matlab");

  const JobId small{pool.submit(1), 0};
  EXPECT_THAT(pool.running(), ElementsAre(small));
  pool.exit(small, 0);
  pool.sight("n1", {});
  EXPECT_THAT(pool.running(), ElementsAre(large));
}

TEST(OutsideUse, OfMemoryDoesNotKeepOutAJobForWhichTheWholeMachineIsOnlyOurGuess) {
  SimulatedPool pool = declaring(8, 8192);
  pool.sight("n1", outside_use(0, 4096));
  pool.submit(1, {{"request_cpus", "8"}, {"request_memory", "auto"}});
  EXPECT_THAT(pool.running(), SizeIs(1));
}

TEST(OutsideUse, OfCoresDelaysASetThatNeedsTheWholeMachineOnceAndOnlyForTheGrace) {
  SimulatedPool pool = declaring(8, 8192);
  pool.sight("n1", outside_use(1, 0));
  const SetId wide = pool.submit(2, {{"request_cpus", "8"}});
  const protocol::Explanation why = pool.why({wide, 0});
  EXPECT_EQ(from_millis(why.outsiders_ignored_at()), pool.now + 10min);
  EXPECT_EQ(from_millis(why.expected_start()), pool.now + 10min);
  pool.pass(10min - 1s);
  EXPECT_THAT(pool.running(), IsEmpty());
  pool.pass(1s);
  EXPECT_THAT(pool.running(), ElementsAre(JobId{wide, 0}));
  pool.exit({wide, 0}, 0);
  EXPECT_THAT(pool.running(), ElementsAre(JobId{wide, 1}));
}

TEST(OutsideUse, DoesNotLetAStreamOfSmallJobsStarveAWideOne) {
  SimulatedPool pool = declaring(8, 8192);
  pool.sight("n1", outside_use(2, 0));
  const JobId wide{pool.submit(1, {{"request_cpus", "8"}}), 0};
  pool.submit(1000, {{"allowed_job_duration", "600"}});
  int minutes = 0;
  for (; pool.phase(wide) == protocol::WAITING && minutes < 100; ++minutes) {
    EXPECT_LE(pool.running().size(), 6);
    pool.pass(1min);
    pool.exit(pool.running().front(), 0);
  }
  EXPECT_LE(minutes, 30);
}

TEST(OutsideUse, OfEveryCoreLetsOneJobAtATimeThrough) {
  SimulatedPool pool = declaring(8, 8192);
  pool.sight("n1", outside_use(8, 0));
  pool.submit(5);
  EXPECT_THAT(pool.running(), IsEmpty());
  pool.pass(30s);
  EXPECT_THAT(pool.running(), SizeIs(1));
  pool.pass(1h);
  EXPECT_THAT(pool.running(), SizeIs(1));
}

TEST(OutsideUse, ShowsAProcessesArgumentsToItsOwnerAloneAndNotToAnAdministrator) {
  SimulatedPool pool = declaring(8, 8192);
  pool.sight("n1", outside_use(1, 0));
  protocol::Request describe;
  describe.set_describe_pool(true);
  for (const char* user : {"ada", "ben", "cyd"}) {
    pool.user = user;
    EXPECT_THAT(pool.call(describe).pool().nodes(0).sighting().outsiders(0).arguments(),
                SizeIs(pool.user == "ben" ? 1 : 0));
  }
}

}  // namespace
}  // namespace roost::controller
