// Who may do what, what no attribute or edit gets round, and draining.
#include <cmath>

#include <gmock/gmock.h>

#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::Act;
using protocol::Obstacle;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

SimulatedPool::Lines local() { return {{"universe", "local"}}; }

protocol::Policy with_local_jobs(std::uint32_t most) {
  protocol::Policy policy;
  policy.set_max_slotless_jobs(most);
  return policy;
}

/// Its jobs may have two cores and a minute each.
protocol::Policy with_a_queue() {
  protocol::Policy policy = with_local_jobs(2);
  protocol::Queue& queue = *policy.add_queues();
  queue.set_name("short");
  queue.set_time_limit_ms(60'000);
  *queue.add_job_limits() = test::resource("Cpus", 2);
  policy.set_default_queue("short");
  return policy;
}

std::int64_t booked(SimulatedPool& pool, JobId job, const std::string& resource) {
  return ads::amount_of(pool.record(job).run().booked(), resource);
}

TEST(Permissions, OnlyTheOwnerOrAnAdministratorChangesAJob) {
  SimulatedPool pool;
  pool.user = "bob";
  pool.submit(6);
  pool.exit({1, 0}, 1);
  pool.act(Act::HOLD, {1, 5});
  pool.user = "eve";
  protocol::Request request;
  request.mutable_act()->mutable_selection()->add_ranges()->set_set(1);
  for (const Act::Verb verb :
       {Act::CANCEL, Act::KILL, Act::HOLD, Act::RELEASE, Act::SUSPEND, Act::CONTINUE, Act::EDIT}) {
    request.mutable_act()->set_verb(verb);
    const protocol::Acted::Result result = pool.call(request).acted().results(0);
    EXPECT_EQ(result.not_permitted(), 5) << verb;
    EXPECT_EQ(result.changed(), 0) << verb;
  }
  request.mutable_act()->set_verb(Act::RETRY);
  EXPECT_THAT(pool.call(request).error(), HasSubstr("bob's"));
  EXPECT_THAT(pool.drain(true).error(), HasSubstr("only root"));
  EXPECT_THAT(pool.running(), SizeIs(4));

  pool.user = "ada";
  EXPECT_EQ(pool.act(Act::RETRY, {1}), 1);
  EXPECT_EQ(pool.act(Act::RELEASE, {1}), 1);
}

TEST(Permissions, EveryJobMeansTheCallersOwnUnlessTheySayOtherwise) {
  SimulatedPool pool;
  pool.submit(1, {{"hold", "true"}});
  pool.user = "bob";
  pool.submit(2, {{"hold", "true"}});
  protocol::Request request;
  request.mutable_act()->set_verb(Act::CANCEL);
  pool.user = "eve";
  request.mutable_act()->set_all_users(true);
  EXPECT_EQ(pool.call(request).acted().results(0).not_permitted(), 3);
  pool.user = "ada";
  request.mutable_act()->set_all_users(false);
  EXPECT_EQ(pool.call(request).acted().results(0).changed(), 1);
  request.mutable_act()->set_all_users(true);
  EXPECT_EQ(pool.call(request).acted().results(0).changed(), 2);
}

TEST(Attributes, NoneChangesWhoAJobRunsAsOrWhoIsChargedAndCapped) {
  protocol::Policy policy;
  *(*policy.mutable_shares())["bob"].add_caps() = test::resource("Cpus", 2);
  SimulatedPool pool{{test::node("n1", 8)}, policy};
  pool.user = "bob";
  pool.submit(2, {{"+Owner", "\"ada\""},
                  {"+User", "\"ada@n1\""},
                  {"+AcctGroup", "\"ada\""},
                  {"+AccountingGroup", "\"ada\""}});
  pool.submit(2, {{"accounting_group", "other"}, {"accounting_group_user", "ada"}});
  pool.submit(2, {{"nice_user", "true"}});
  for (const char* name : {"Owner", "user", "JobUniverse"})
    EXPECT_TRUE(pool.edit({2}, name, "12").has_error()) << name;
  EXPECT_THAT(pool.running(), ElementsAre(JobId{1, 0}, JobId{1, 1}));
  EXPECT_EQ(pool.launches({1, 0}).at(0).user(), "bob");
  EXPECT_EQ(pool.accounts().accounts(0).name(), "bob");
  EXPECT_EQ(pool.accounts().accounts(0).running(), 2);
}

TEST(Attributes, ARequestBooksWholeUnitsAndACoreAtLeastOrNeverStarts) {
  SimulatedPool pool;
  const auto submit = [&](const char* name, const char* value) {
    return JobId{pool.submit(1, {{name, value}}), 0};
  };
  EXPECT_EQ(booked(pool, submit("+RequestCpus", "0"), "Cpus"), 1);
  EXPECT_EQ(booked(pool, submit("+RequestCpus", "1.1"), "Cpus"), 2);
  for (const char* value : {"-1", "1e30", "\"many\"", "real(\"NaN\")"}) {
    EXPECT_TRUE(pool.why(submit("+RequestCpus", value)).never()) << value;
    EXPECT_TRUE(pool.why(submit("+RequestMemory", value)).never()) << value;
  }
  const JobId job = submit("+RequestMemory", "100.5");
  EXPECT_EQ(pool.launches(job).at(0).confinement().memory_kib(), booked(pool, job, "Memory") * 1024);
}

TEST(Attributes, ARequestThatGrowsWithTimeStaysWithinItsQueuesLimit) {
  SimulatedPool pool{{test::node("n1", 4)}, with_a_queue()};
  pool.submit(2, {{"request_cpus", "2"}});
  pool.submit(1, {{"request_cpus", "ifThenElse(time() > QDate + 10, 4, 1)"}});
  pool.pass(30s);
  pool.exit({1, 0}, 0);
  pool.exit({1, 1}, 0);
  EXPECT_EQ(booked(pool, {2, 0}, "Cpus"), 1);
}

TEST(Attributes, ARandomRequestBooksWhatWasFoundToFit) {
  SimulatedPool pool{{test::node("n1", 64)}, {}};
  pool.submit(64, {{"request_memory", "random(8000) + 0 * TARGET.Cpus"}});
  std::int64_t sum = 0;
  for (const JobId job : pool.running()) sum += booked(pool, job, "Memory");
  EXPECT_GT(sum, 0);
  EXPECT_LE(sum, 8192);
}

TEST(Attributes, AnEditDuringARunChangesNoBookingOrClaimEvenAfterARestart) {
  protocol::Policy policy;
  (*policy.mutable_concurrency_limits())["matlab"] = 1;
  SimulatedPool pool{{test::node("n1", 4)}, policy};
  pool.submit(1, {{"request_cpus", "3"}, {"concurrency_limits", "matlab"}});
  pool.edit({1}, "RequestCpus", "1");
  pool.edit({1}, "ConcurrencyLimits", "\"\"");
  pool.edit({1}, "NiceUser", "true");
  pool.crash();
  pool.submit(1, {{"concurrency_limits", "matlab"}});
  pool.submit(1, {{"request_cpus", "2"}});
  EXPECT_THAT(pool.running(), ElementsAre(JobId{1, 0}));
  EXPECT_EQ(booked(pool, {1, 0}, "Cpus"), 3);
  EXPECT_EQ(pool.why({2, 0}).obstacle().cap().name(), "matlab");
  EXPECT_EQ(pool.accounts().accounts(0).running(), 1);
}

TEST(Attributes, MaxIdleKeepsNoJobFromStarting) {
  SimulatedPool pool;
  pool.submit(10, {{"max_idle", "1"}});
  EXPECT_THAT(pool.running(), SizeIs(4));
  EXPECT_EQ(pool.accounts().accounts(0).waiting(), 6);
}

TEST(LocalJobs, OneUserOfASharedPoolGetsHalfAndOfAPersonalPoolAll) {
  SimulatedPool shared{{test::node("n1", 1)}, with_local_jobs(4), {}, true};
  shared.submit(9, local());
  EXPECT_THAT(shared.running(), SizeIs(2));
  EXPECT_EQ(shared.why({1, 2}).obstacle().cap().limit(), 2);
  shared.user = "bob";
  shared.submit(1, local());
  EXPECT_THAT(shared.running(), SizeIs(3));

  SimulatedPool personal{{test::node("n1", 1)}, with_local_jobs(4)};
  personal.submit(9, local());
  EXPECT_THAT(personal.running(), SizeIs(4));
}

TEST(LocalJobs, AFreedPlaceGoesToWhoeverHasFewestWhateverThePriorities) {
  SimulatedPool pool{{test::node("n1", 1)}, with_local_jobs(4), {}, true};
  for (const char* user : {"ada", "bob"}) {
    pool.user = user;
    pool.submit(9, {{"universe", "local"}, {"priority", "100"}});
  }
  pool.user = "cy";
  const JobId late{pool.submit(1, local()), 0};
  pool.exit({1, 0}, 0);
  EXPECT_EQ(pool.phase(late), protocol::RUNNING);
}

TEST(Drain, ItLastsAcrossARestartAndStartsNoJobEvenWithoutASlot) {
  SimulatedPool pool;
  pool.submit(1);
  pool.drain(true);
  pool.submit(1);
  pool.submit(1, local());
  pool.crash();
  EXPECT_THAT(pool.running(), ElementsAre(JobId{1, 0}));
  EXPECT_EQ(pool.why({2, 0}).obstacle().kind(), Obstacle::DRAINING);
  EXPECT_EQ(pool.why({3, 0}).obstacle().kind(), Obstacle::DRAINING);
  pool.exit({1, 0}, 0);
  EXPECT_THAT(pool.running(), IsEmpty());
  pool.drain(false);
  pool.crash();
  EXPECT_THAT(pool.running(), SizeIs(2));
}

TEST(Drain, UsersAreStillChargedForWhatRuns) {
  SimulatedPool pool;
  pool.submit(3);
  pool.drain(true);
  pool.pass(1h);
  for (std::uint32_t proc = 0; proc < 3; ++proc) pool.exit({1, proc}, 0);
  pool.drain(false);
  EXPECT_NEAR(pool.accounts().accounts(0).core_hours(), 3, 0.01);
  EXPECT_NEAR(pool.accounts().accounts(0).usage(), 0.75 * (1 - std::exp2(-1.0 / 24)), 1e-4);
}

TEST(Drain, AQueuesTimeLimitStillHoldsAgainstAnEdit) {
  SimulatedPool pool{{test::node("n1", 4)}, with_a_queue()};
  pool.submit(1);
  pool.drain(true);
  pool.edit({1}, "BatchQueue", "\"none\"");
  pool.crash();
  pool.edit({1}, "AllowedJobDuration", "9999");
  EXPECT_EQ(pool.record({1, 0}).run().limits().run_ms(), 60'000);
}

}  // namespace
}  // namespace roost::controller
