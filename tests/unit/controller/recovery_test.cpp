#include <random>

#include <gmock/gmock.h>

#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using protocol::Act;
using testing::Contains;

constexpr JobId first{1, 0};

TEST(Recovery, WaitingJobsAreCountedOnceHoweverOftenTheSchedulerIsMade) {
  SimulatedPool pool{{test::node("n1", 1)}, {}};
  pool.submit(7);
  pool.reconfigure({}, test::node("n1", 1));
  pool.pass(std::chrono::seconds{2});
  pool.crash();
  EXPECT_EQ(pool.accounts().accounts(0).waiting(), 6);
}

TEST(Recovery, ASubmitWhoseAnswerWasLostQueuesItsJobsOnce) {
  for (const bool is_written : {false, true}) {
    SimulatedPool pool;
    pool.crash_in_next_commit(is_written);
    EXPECT_EQ(pool.submit(1), 1);
    EXPECT_EQ(pool.submit(1), 2);
    EXPECT_EQ(pool.launches(first).size(), 1);
    EXPECT_EQ(pool.events(first), "000 001");
  }
}

TEST(Recovery, AStopThatNeverReachedTheKeeperIsOrderedAgain) {
  SimulatedPool pool;
  pool.submit(1);
  pool.crash_in_next_commit(true);
  pool.act(Act::CANCEL, {1});
  EXPECT_THAT(pool.controls(first), Contains(launch::Control::STOP));
}

TEST(Recovery, AJobThatAPowerCutTookRunsAgainButNotForEver) {
  SimulatedPool pool;
  pool.submit(1);
  pool.cut_power();
  EXPECT_EQ(pool.events(first), "000 001 004 001");
  for (int cut = 0; cut < 4; ++cut) pool.cut_power();
  EXPECT_EQ(pool.phase(first), protocol::HELD);
  EXPECT_EQ(pool.launches(first).size(), 5);
}

TEST(Recovery, EveryJobRunsOnceWhereverTheCrashesFall) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    SimulatedPool pool;
    std::vector<JobId> jobs;
    while (jobs.size() < 30 || !pool.running().empty()) {
      if (random() % 3 == 0) pool.crash_in_next_commit(random() % 2 == 0);
      if (jobs.size() < 30 && (pool.running().empty() || random() % 4 == 0)) {
        const SetId set = pool.submit(3, {{"request_gpus", std::to_string(random() % 3)}});
        jobs.insert(jobs.end(), {{set, 0}, {set, 1}, {set, 2}});
      } else {
        pool.exit(pool.running().at(random() % pool.running().size()), 0);
      }
      ASSERT_LE(pool.running().size(), 4);
    }
    for (const JobId job : jobs) {
      EXPECT_EQ(pool.launches(job).size(), 1);
      EXPECT_EQ(pool.phase(job), protocol::SUCCEEDED);
      EXPECT_EQ(pool.events(job), "000 001 006 005");
    }
    EXPECT_EQ(pool.runs_kept(), 0);
  }
}

}  // namespace
}  // namespace roost::controller
