// Streams of brief jobs on one machine. ROOST_SEEDS=N sets how many random ones are tried.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "controller/audit.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::Act;
using testing::Contains;
using testing::ElementsAre;

struct Relay : testing::Test {
  Relay() {
    for (int job = 0; job < 20; ++job) end_first();
  }

  void end_first() {
    pool.pass(1ms);
    pool.exit(pool.running().front(), 0);
  }

  SimulatedPool pool{{test::node("n1", 2)}, {}};
  SetId set = pool.submit(100);
};

TEST_F(Relay, JobsThatStandByAreStillWaitingAndStartInTheirOrderOnTheirSeats) {
  ASSERT_GT(pool.standbys(), 8);
  EXPECT_EQ(pool.phase({set, 22}), protocol::WAITING);
  const protocol::Run before = pool.record({set, 20}).run();
  end_first();
  EXPECT_THAT(pool.running(), ElementsAre(JobId{set, 21}, JobId{set, 22}));
  EXPECT_EQ(pool.launches({set, 22}).at(0).after(), before.state().run());
  EXPECT_EQ(pool.record({set, 22}).run().child(), before.child());
  while (!pool.running().empty()) end_first();
  EXPECT_EQ(pool.events({set, 99}), "000 001 006 005");
  EXPECT_EQ(pool.runs_kept(), 0);
}

TEST_F(Relay, AnotherUsersJobGetsTheNextSlot) {
  pool.user = "ben";
  const JobId other{pool.submit(1), 0};
  EXPECT_EQ(pool.standbys(), 0);
  end_first();
  end_first();
  EXPECT_THAT(pool.running(), Contains(other));
}

TEST_F(Relay, AHoldOrADrainCallsThemBack) {
  pool.act(Act::HOLD, {set, 22});
  end_first();
  EXPECT_THAT(pool.running(), ElementsAre(JobId{set, 21}, JobId{set, 23}));
  ASSERT_GT(pool.standbys(), 0);
  pool.drain(true);
  end_first();
  EXPECT_THAT(pool.running(), ElementsAre(JobId{set, 23}));
}

TEST_F(Relay, NoJobWaitsLongBehindOneThatTurnsOutLong) {
  pool.pass(200ms);
  EXPECT_EQ(pool.standbys(), 0);
  pool.exit({set, 21}, 0);
  EXPECT_THAT(pool.running(), ElementsAre(JobId{set, 20}, JobId{set, 22}));
}

/// The keeper's news is late, commands cross it, and the controller crashes.
void stream(std::uint64_t seed) {
  test::Dice dice{seed};
  const std::size_t cpus = dice.between(1, 4);
  SimulatedPool pool{{test::node("n1", static_cast<int>(cpus))}, {}};
  pool.gathers_news = true;
  std::vector<JobId> jobs;
  std::set<JobId> done, cancelled;
  const auto submit = [&](std::uint32_t count) {
    const SetId set = pool.submit(count, {{"priority", std::to_string(jobs.size())}});
    for (std::uint32_t proc = 0; proc < count; ++proc) jobs.push_back({set, proc});
  };
  const auto end_one = [&] {
    const std::vector<JobId> running = pool.running();
    require(running.size() <= cpus, {}, "or another overbooks the machine");
    require(std::ranges::adjacent_find(running) == running.end(), {}, "or another runs twice at once");
    if (running.empty()) return;
    const JobId job = dice.pick(running);
    const bool is_stopped = std::ranges::any_of(pool.processes(), [&](const auto& entry) {
      return entry.second.job == job && entry.second.is_told_to_stop && !entry.second.state.ended_at();
    });
    if (is_stopped) return pool.interrupt(job, launch::RunState::ORDERED);
    require(done.insert(job).second, job, "has done its work twice");
    pool.exit(job, 0);
  };

  submit(150);
  for (int step = 0; step < 400; ++step) {
    pool.pass(dice.one_in(150) ? 200ms : 1ms);
    end_one();
    if (dice.one_in(2)) pool.send_news();
    // One that is about to start.
    const auto ahead =
        std::ranges::find_if(jobs, [&](JobId job) { return !done.contains(job) && dice.one_in(4); });
    const JobId job = ahead == jobs.end() ? jobs.back() : *ahead;
    switch (dice.between(1, 150)) {
      case 1: pool.crash(); break;
      case 2: pool.crash_in_next_commit(dice.one_in(2)); break;
      case 3: pool.reconnect("n1"); break;
      case 4: submit(dice.between(1, 30)); break;
      case 5: pool.edit({job.set, job.proc}, "Note", "1"); break;
      case 6: pool.act(Act::HOLD, {job.set, job.proc}); break;
      case 7: pool.act(Act::RELEASE, {job.set}); break;
      case 8:
        cancelled.insert(job);
        pool.act(Act::CANCEL, {job.set, job.proc});
        break;
      default: break;
    }
  }
  pool.gathers_news = false;
  pool.reconnect("n1");
  for (SetId set = 1; set <= jobs.back().set; ++set) pool.act(Act::RELEASE, {set});
  for (pool.pass(1s); !pool.running().empty(); pool.pass(1ms)) end_one();
  for (const JobId job : jobs) {
    const protocol::Phase phase = pool.phase(job);
    if (phase == protocol::CANCELLED && cancelled.contains(job)) continue;
    require(phase == protocol::SUCCEEDED && done.contains(job), job,
            "is left " + protocol::Phase_Name(phase));
  }
  require(pool.runs_kept() == 0, {}, "or another has left its run's record on the node");
}

TEST(RelaySimulation, NoJobIsLostDoubledOrOverbooked) { simulate_seeds(4, stream); }

}  // namespace
}  // namespace roost::controller
