#include "ads/gangs.h"

#include <cerrno>

#include <gmock/gmock.h>

#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using launch::Control;
using launch::Failure;
using launch::RunState;
using protocol::Act;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Lines = SimulatedPool::Lines;

constexpr JobId gang{1, 0};

protocol::Node with_cores(protocol::Node node, int cores) {
  for (int cpu = 0; cpu < cores; ++cpu) node.add_cores()->add_cpus(cpu);
  return node;
}

launch::Usage usage(std::int64_t cpu_ms, std::int64_t memory_mib) {
  launch::Usage made;
  made.set_user_cpu_ms(cpu_ms);
  made.set_peak_memory_kib(memory_mib * 1024);
  return made;
}

/// n1 is the controller's machine.
struct Gangs : testing::Test {
  SetId submit(int size, Lines lines = {}, std::uint32_t count = 1) {
    lines.insert(lines.end(), {{"universe", "parallel"}, {"machine_count", std::to_string(size)}});
    return pool.submit(count, std::move(lines));
  }
  SetId submit_spread(int size, Lines lines = {}) {
    lines.push_back({std::string{"MY."} + ads::gang_is_spread, "true"});
    return submit(size, std::move(lines));
  }
  /// Every rank that has been told to stop does.
  void obey_stops() {
    for (const auto& [run, process] : std::map{pool.processes()}) {
      if (process.is_told_to_stop && process.state.stage() != RunState::ENDED)
        pool.interrupt(process.job, RunState::ORDERED, process.rank);
    }
  }
  protocol::PoolInfo describe() {
    protocol::Request request;
    request.set_describe_pool(true);
    return pool.call(request).pool();
  }
  std::vector<int> bookings() {
    const protocol::PoolInfo info = describe();
    std::vector<int> counts;
    for (const auto& status : info.nodes()) counts.push_back(status.runs_size());
    return counts;
  }
  void declare_dead(const std::string& node) {
    protocol::Request request;
    request.mutable_give_up_nodes()->add_nodes(node);
    ASSERT_EQ(pool.call(request).error(), "");
  }

  SimulatedPool pool{{with_cores(test::node("n1", 2), 2), test::node("n2", 2), test::node("n3", 2)}, {}};
};

TEST_F(Gangs, EachRankGetsASlotAndCoresOfItsOwnAndTheLogIsHTCondors) {
  submit(3);
  const protocol::JobRecord record = pool.record(gang);
  EXPECT_THAT(pool.launches(gang).at(2).job_ad(),
              HasSubstr(R"(AllRemoteHosts = "slot1_1@n1,slot1_2@n1,slot1_1@n2")"));
  EXPECT_THAT(pool.launches(gang).at(0).job_ad(), HasSubstr("CurrentHosts = 3"));
  EXPECT_THAT(record.run().confinement().cpus(), ElementsAre(0));
  EXPECT_THAT(record.mates(0).confinement().cpus(), ElementsAre(1));
  EXPECT_EQ(record.run().limits().lease_ms(), 0);
  EXPECT_GT(record.mates(1).limits().lease_ms(), 0);

  pool.exit(gang, 9, 2);
  EXPECT_THAT(pool.controls(gang), IsEmpty()) << "a mate may exit as it likes";
  pool.exit(gang, 0);
  EXPECT_THAT(pool.controls(gang, 1), ElementsAre(Control::SET_EXECUTE_LIMIT));
  EXPECT_EQ(pool.phase(gang), protocol::RUNNING);
  EXPECT_THAT(bookings(), ElementsAre(2, 1, 0));
  pool.interrupt(gang, RunState::EXECUTE_LIMIT, 1);
  EXPECT_EQ(pool.phase(gang), protocol::SUCCEEDED);
  EXPECT_EQ(pool.events(gang), "000 014 014 014 001 015 015 006 005");
  EXPECT_THAT(bookings(), ElementsAre(0, 0, 0));
  EXPECT_EQ(pool.runs_kept(), 0);
}

TEST_F(Gangs, EachJobOfASetIsAGangOfItsOwn) {
  submit(1, {}, 100);
  EXPECT_EQ(pool.running().size(), 6);
  pool.exit(gang, 0);
  EXPECT_EQ(pool.events(gang), "000 001 006 005");
  pool.act(Act::CANCEL, {1});
  obey_stops();
  const SetId set = submit(4, {}, 3);
  EXPECT_THAT(pool.running(), testing::AllOf(testing::SizeIs(4), testing::Each(JobId{set, 0})));
}

TEST_F(Gangs, ASpreadOneEndsWithItsProgramAndIsChargedForAllRanks) {
  submit_spread(3, {{"request_cpus", "2"}});
  for (int rank = 0; rank < 3; ++rank) pool.use(gang, usage(1000, 10 + rank), rank);
  pool.pass(1h);
  pool.exit(gang, 3);
  obey_stops();
  const protocol::JobRecord record = pool.record(gang);
  EXPECT_EQ(record.phase(), protocol::FAILED);
  EXPECT_EQ(record.exit().code(), 3);
  EXPECT_EQ(record.total_usage().user_cpu_ms(), 3000);
  EXPECT_EQ(record.total_usage().peak_memory_kib(), 12 * 1024);
  EXPECT_DOUBLE_EQ(pool.accounts().accounts(0).core_hours(), 6);
  EXPECT_EQ(pool.events(gang), "000 001 006 005");
}

TEST_F(Gangs, WaitForAllDoesAndAHoldMeanwhileIsNoSuccess) {
  submit(2, {{"MY.ParallelShutdownPolicy", "\"WAIT_FOR_ALL\""}});
  pool.exit(gang, 0);
  pool.crash();
  EXPECT_THAT(pool.controls(gang, 1), IsEmpty());
  pool.act(Act::HOLD, {1});
  obey_stops();
  EXPECT_EQ(pool.phase(gang), protocol::HELD);
  pool.act(Act::RELEASE, {1});
  pool.exit(gang, 0);
  pool.exit(gang, 1, 1);
  EXPECT_EQ(pool.phase(gang), protocol::SUCCEEDED);
}

TEST_F(Gangs, CommandsReachEveryRankAndOneThatIsAwayWhenItIsBack) {
  submit_spread(3);
  pool.act(Act::SUSPEND, {1});
  pool.act(Act::CONTINUE, {1});
  pool.edit({1}, "AllowedJobDuration", "60");
  pool.disconnect("n3");
  pool.act(Act::CANCEL, {1});
  for (const int rank : {0, 1}) {
    EXPECT_THAT(pool.controls(gang, rank),
                ElementsAre(Control::SUSPEND, Control::CONTINUE, Control::SET_RUN_LIMIT,
                            Control::SET_EXECUTE_LIMIT, Control::STOP));
  }
  obey_stops();
  EXPECT_EQ(pool.phase(gang), protocol::CANCELLING);
  pool.reconnect("n3");
  obey_stops();
  EXPECT_EQ(pool.phase(gang), protocol::CANCELLED);
  EXPECT_EQ(pool.events(gang), "000 001 010 011 004 009");
}

TEST_F(Gangs, TheLossOfANodeEndsItWithThatReasonAndItRunsAgainOnlyWhenAllHaveEnded) {
  submit_spread(2, {{"requirements", R"(Machine != "n1" || NumJobStarts > 0)"}});
  pool.cut_link("n2");
  pool.disconnect("n3");
  declare_dead("n3");
  pool.crash();
  EXPECT_THAT(pool.record(gang).run().lost_because(), HasSubstr("n3 was declared dead"));
  EXPECT_EQ(pool.launches(gang).size(), 2);

  pool.reconnect("n2");
  EXPECT_THAT(pool.controls(gang), Contains(Control::STOP));
  pool.interrupt(gang, RunState::ORDERED);
  pool.pass(1min);
  EXPECT_THAT(ads::nodes_of(pool.record(gang)), ElementsAre("n1", "n2"));
  EXPECT_EQ(pool.record(gang).lost_in_a_row(), 0);
  EXPECT_EQ(pool.events(gang), "000 001 004 001");
}

TEST_F(Gangs, ALossIsTheReasonEvenIfTheProgramFailsOfItFirst) {
  submit_spread(3);
  pool.reboot("n3");
  pool.exit(gang, 1);
  pool.interrupt(gang, RunState::ORDERED, 1);
  pool.drain(true);
  pool.reconnect("n3");
  EXPECT_EQ(pool.phase(gang), protocol::WAITING);
  EXPECT_THAT(pool.record(gang).run().lost_because(), HasSubstr("died on n3"));
}

TEST_F(Gangs, AMateThatKeepsEndingUnaskedGetsItHeld) {
  submit_spread(2);
  while (pool.phase(gang) == protocol::RUNNING && pool.record(gang).starts() < 10) {
    pool.exit(gang, 0, 1);
    obey_stops();
  }
  EXPECT_EQ(pool.phase(gang), protocol::HELD);
  EXPECT_EQ(pool.record(gang).starts(), 5);
}

TEST_F(Gangs, ALimitThatAnyRankBreaksHoldsItOrGetsItMore) {
  submit_spread(2, {{"request_memory", "100"}, {"retry_request_memory", "200"}});
  pool.interrupt(gang, RunState::MEMORY_LIMIT, 1);
  obey_stops();
  EXPECT_EQ(pool.record(gang).mates(0).confinement().memory_kib(), 200 * 1024);

  pool.use(gang, usage(0, 210), 1);
  pool.exit(gang, 137);
  pool.interrupt(gang, RunState::MEMORY_LIMIT, 1);
  EXPECT_EQ(pool.phase(gang), protocol::HELD);
  EXPECT_THAT(pool.record(gang).hold().reason(),
              HasSubstr("its peak 210 MiB, on n2. Try request_memory = 400M"));
}

TEST_F(Gangs, AMatesTimeLimitCountsUnlessTheProgramHasSucceeded) {
  for (const int code : {0, 1}) {
    const JobId job{submit_spread(2, {{"allowed_job_duration", "60"}}), 0};
    pool.exit(job, code);
    pool.interrupt(job, RunState::RUN_LIMIT, 1);
    EXPECT_EQ(pool.phase(job), code == 0 ? protocol::SUCCEEDED : protocol::HELD);
  }
}

TEST_F(Gangs, ANodeThatCannotStartARankIsLeftOutUntilTooFewRemain) {
  submit_spread(2);
  pool.fail(gang, Failure::ENTER_DIRECTORY, ENOENT, 1);
  obey_stops();
  EXPECT_THAT(ads::nodes_of(pool.record(gang)), ElementsAre("n1", "n3"));
  pool.fail(gang, Failure::ENTER_DIRECTORY, ENOENT, 1);
  obey_stops();
  EXPECT_EQ(pool.phase(gang), protocol::HELD);
  EXPECT_THAT(pool.record(gang).hold().reason(), HasSubstr("slot1_1@n3"));
}

TEST_F(Gangs, ResultsThatAMateCannotSendBackHoldIt) {
  submit(2);
  pool.exit(gang, 0);
  pool.fail(gang, Failure::STAGE_OUT, EACCES, 1);
  EXPECT_THAT(pool.record(gang).hold().reason(), HasSubstr("Transfer output files failure at slot1_2@n1"));
}

TEST_F(Gangs, AllRanksStartOnceWhereverTheControllerDies) {
  for (const bool is_written : {false, true}) {
    pool.crash_in_next_commit(is_written);
    const JobId job{submit_spread(3, {{"request_cpus", "2"}}), 0};
    const JobId next{pool.submit(1), 0};
    pool.crash();
    pool.pass(1min);
    EXPECT_EQ(pool.launches(job).size(), 3);
    EXPECT_EQ(pool.phase(next), protocol::WAITING);
    pool.exit(job, 0);
    obey_stops();
    pool.exit(next, 0);
  }
}

TEST_F(Gangs, LearnedMemoryIsRaisedForTheRankThatNeedsIt) {
  submit_spread(2, {{"request_memory", "auto"}});
  const auto booked = [&](int rank) {
    return ads::amount_of(ads::run_of(pool.record(gang), rank).booked(), "Memory");
  };
  const std::int64_t guess = booked(1);
  pool.use(gang, usage(0, guess + 100), 1);
  EXPECT_EQ(booked(0), guess);
  EXPECT_GT(booked(1), guess + 100);
}

}  // namespace
}  // namespace roost::controller
