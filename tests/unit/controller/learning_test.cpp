#include <gmock/gmock.h>

#include "controller/origin.h"
#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using launch::RunState;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

launch::Usage peak(std::int64_t mib) {
  launch::Usage usage;
  usage.set_peak_memory_kib(mib * 1024);
  return usage;
}

class AutoMemory : public testing::Test {
 protected:
  SetId submit(std::uint32_t count) { return pool.submit(count, {{"request_memory", "auto"}}); }
  std::int64_t booked(JobId job) { return ads::amount_of(pool.record(job).run().booked(), "Memory"); }
  void finish(JobId job, std::int64_t mib, int code = 0) {
    pool.use(job, peak(mib));
    pool.exit(job, code);
  }
  void teach(std::int64_t mib) { finish({pool.submit(1), 0}, mib); }
  std::vector<JobId> told_to_stop() const {
    std::vector<JobId> jobs;
    for (const auto& [run, process] : pool.processes()) {
      if (process.is_told_to_stop) jobs.push_back(process.job);
    }
    return jobs;
  }

  SimulatedPool pool{{test::node("n1", 8, 0, 8000)}, {}};
};

TEST_F(AutoMemory, ANewProgramGetsHalfOfTheMachineUntilOneOfItsJobsHasEnded) {
  const SetId set = submit(20);
  EXPECT_THAT(pool.running(), SizeIs(4));
  EXPECT_EQ(booked({set, 0}), 1000);
  EXPECT_EQ(pool.why({set, 4}).obstacle().cap().kind(), protocol::Cap::LEARNING);
  finish({set, 0}, 400);
  EXPECT_THAT(pool.running(), SizeIs(8));
  EXPECT_EQ(booked({set, 4}), 450);
}

TEST_F(AutoMemory, OrUntilOneHasRunForAWhile) {
  const SetId set = submit(20);
  pool.use({set, 0}, peak(900));
  pool.pass(30s);
  EXPECT_THAT(pool.running(), SizeIs(6));
  EXPECT_EQ(booked({set, 5}), 1350);
}

TEST_F(AutoMemory, AJobThatFailsAtOnceTeachesNothing) {
  const SetId set = submit(20);
  finish({set, 0}, 2, 1);
  EXPECT_THAT(pool.running(), SizeIs(4));
  EXPECT_EQ(booked({set, 4}), 1000);
}

TEST_F(AutoMemory, AKnownProgramBooksItsPeakFromTheFirstJobAlsoAfterARestartAndOnlyForItsOwner) {
  teach(1600);
  pool.pass(2s);
  pool.crash();
  const SetId set = submit(4);
  EXPECT_THAT(pool.running(), SizeIs(4));
  EXPECT_EQ(booked({set, 0}), 1800);
  for (const JobId job : pool.running()) finish(job, 1600);
  pool.user = "ben";
  EXPECT_EQ(booked({submit(1), 0}), 1000);
}

TEST_F(AutoMemory, SiblingsThatHaveEndedOutweighEarlierSets) {
  teach(4000);
  const SetId set = submit(3);
  finish({set, 0}, 80);
  EXPECT_EQ(booked({set, 1}), 90);
}

TEST_F(AutoMemory, ABookingIsRaisedInPlaceWhereThereIsRoomAndStaysRaised) {
  teach(800);
  const JobId job{submit(1), 0};
  pool.use(job, peak(4000));
  EXPECT_EQ(booked(job), 5000);
  EXPECT_EQ(pool.events(job), "000 001 008");
  pool.crash();
  pool.submit(4, {{"request_memory", "1000"}});
  EXPECT_THAT(pool.running(), SizeIs(4));
}

TEST_F(AutoMemory, WithoutRoomTheYoungestRunsAgainWithMoreAndLeavesRoomForTheOther) {
  teach(1700);
  const SetId set = submit(4);
  const JobId older{set, 0}, younger{set, 3};
  pool.use(younger, peak(2400));
  pool.use(older, peak(2400));
  EXPECT_THAT(told_to_stop(), ElementsAre(younger));
  pool.interrupt(younger, RunState::ORDERED);
  EXPECT_EQ(booked(older), 3000);
  EXPECT_EQ(pool.events(younger), "000 001 004");

  finish(older, 2400);
  EXPECT_EQ(booked(younger), 3824);
  EXPECT_EQ(pool.record(younger).holds(), 0);
}

TEST_F(AutoMemory, AJobThatTheKernelKillsRunsAgainWithMoreUpToTheLargestNode) {
  const JobId job{submit(1), 0};
  std::vector<std::int64_t> bookings;
  while (pool.phase(job) == protocol::RUNNING) {
    bookings.push_back(booked(job));
    pool.use(job, peak(bookings.back() * 9 / 10));
    pool.interrupt(job, RunState::MACHINE_OUT_OF_MEMORY);
  }
  EXPECT_THAT(bookings, ElementsAre(1000, 2000, 4000, 8000));
  EXPECT_EQ(pool.phase(job), protocol::HELD);
}

TEST_F(AutoMemory, AJobWithEverythingBookedThatWasAnothersVictimRunsAgain) {
  const JobId job{pool.submit(1, {{"request_memory", "auto"}, {"request_cpus", "8"}}), 0};
  pool.use(job, peak(10));
  pool.interrupt(job, RunState::MACHINE_OUT_OF_MEMORY);
  EXPECT_EQ(pool.record(job).starts(), 2);
}

TEST_F(AutoMemory, AGuessIsNoMoreThanTheSlotsThatSuitTheJobCanGive) {
  teach(5000);
  protocol::Policy policy;
  policy.set_cores_kept_per_gpu(4);
  pool.reconfigure(policy, test::node("n1", 8, 1, 8000));
  EXPECT_EQ(booked({submit(1), 0}), 4000);

  SimulatedPool mixed{{test::node("n1", 1, 0, 8000), test::node("n2", 1, 0, 200)}, {}};
  const JobId pinned{mixed.submit(2, {{"request_memory", "auto"}, {"requirements", "Machine == \"n2\""}}), 0};
  mixed.use(pinned, peak(195));
  mixed.exit(pinned, 0);
  EXPECT_THAT(mixed.running(), SizeIs(1));
}

TEST_F(AutoMemory, AJobThatIsAutoOnlyAtRandomDoesNoHarm) {
  const SetId set = pool.submit(40, {{"request_memory", "0"}, {"+AutoMemory", "random(2)"}});
  while (!pool.running().empty()) finish(pool.running().front(), 50);
  EXPECT_EQ(pool.phase({set, 39}), protocol::SUCCEEDED);
}

TEST_F(AutoMemory, OnlyAJobThatNeedsMoreThanAnyNodeHasIsHeld) {
  const JobId job{submit(1), 0};
  pool.use(job, peak(7900));
  EXPECT_EQ(booked(job), 8000);
  pool.use(job, peak(8001));
  EXPECT_THAT(pool.record(job).hold().reason(),
              HasSubstr("the most that it can have in this pool is 8000 MiB"));
}

TEST_F(AutoMemory, AGuessStaysUnderTheOwnersCap) {
  teach(4000);
  protocol::Policy policy;
  *policy.mutable_default_share()->add_caps() = test::resource("Memory", 3000);
  pool.reconfigure(policy, test::node("n1", 8, 0, 8000));
  EXPECT_EQ(booked({submit(1), 0}), 3000);
}

TEST_F(AutoMemory, AnEditOfTheRequestTakesItsPlace) {
  const JobId job{pool.submit(1, {{"request_memory", "auto"}, {"hold", "true"}}), 0};
  pool.edit({job.set}, "RequestMemory", "300");
  pool.act(protocol::Act::RELEASE, {job.set});
  EXPECT_EQ(booked(job), 300);
  EXPECT_EQ(pool.record(job).run().confinement().memory_kib(), 300 * 1024);
}

TEST_F(AutoMemory, RetryRequestMemoryGoesThroughItsSizesAndThenHolds) {
  const std::pair<SimulatedPool::Lines, std::vector<std::int64_t>> cases[] = {
      {{{"retry_request_memory", "1G, 4G"}}, {500, 1024, 4096}},
      {{{"retry_request_memory_increase", "1000"}, {"retry_request_memory_max", "2000"}}, {500, 1500, 2000}}};
  for (auto [lines, expected] : cases) {
    lines.push_back({"request_memory", "500"});
    const JobId job{pool.submit(1, lines), 0};
    std::vector<std::int64_t> limits;
    while (pool.phase(job) == protocol::RUNNING) {
      limits.push_back(pool.record(job).run().confinement().memory_kib() / 1024);
      pool.interrupt(job, RunState::MEMORY_LIMIT);
    }
    EXPECT_EQ(limits, expected);
    EXPECT_EQ(pool.events(job), "000 001 006 004 001 006 004 001 006 012");
  }
}

TEST(Origin, TheCodeIsTheProgramOrWhatAnInterpreterRunsWhateverTheInput) {
  for (const auto& [command, code] : {std::pair{"/w/fit a.csv", "/w/fit"},
                                      {"/usr/bin/python3.11 -u train.py a.csv", "train.py"},
                                      {"/bin/sh -c 'N=2 mpirun -np 4 ./md in'", "md"}}) {
    protocol::SetInfo set;
    set.set_command(command);
    EXPECT_EQ(origin_of(set).code, code);
  }
}

TEST(MeasuredMixing, Story4dACpuHeavyJobThatGivesNoNumbersGoesWhereIoHeavyOnesAre) {
  SimulatedPool pool{{test::node("n1", 8), test::node("n2", 8)}, {}};
  const auto submit = [&](const char* program, std::uint32_t count, const char* requirements) {
    protocol::Request request = SimulatedPool::submission(count, {{"requirements", requirements}});
    request.mutable_submit()->mutable_submissions(0)->mutable_command_line()->set_program(program);
    return pool.call(request).sets().sets(0).id();
  };
  launch::Usage computing, reading;
  computing.set_user_cpu_ms(29'000);
  reading.set_user_cpu_ms(2000);
  reading.set_bytes_read(std::int64_t{3} << 30);
  const SetId crunch = submit("/bin/crunch", 2, "Machine == \"n1\""),
              scan = submit("/bin/scan", 1, "Machine == \"n2\"");
  const auto node_of = [&](SetId set) { return pool.record({set, 0}).run().node(); };
  pool.use({crunch, 0}, computing);
  pool.use({crunch, 1}, computing);
  pool.use({scan, 0}, reading);
  pool.pass(30s);

  // The tightest fit would be n1 for both.
  EXPECT_EQ(node_of(submit("/bin/crunch", 1, "true")), "n2");
  EXPECT_EQ(node_of(submit("/bin/scan", 1, "true")), "n1");
}

}  // namespace
}  // namespace roost::controller
