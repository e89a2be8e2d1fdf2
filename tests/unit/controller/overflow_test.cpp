#include <gmock/gmock.h>

#include "controller/simulated_campus.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::ChangeOutlet;
using protocol::Outlet;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using State = SimulatedCampus::Job::State;

struct Overflow : testing::Test {
  /// It runs in the allocation campus-1, which is the cluster's job 1001.
  JobId start_one(SimulatedCluster::Lines lines = {}) {
    const JobId job{lab.submit(1, std::move(lines)), 0};
    lab.pass(10s);
    EXPECT_THAT(lab.nodes_running(job), ElementsAre("campus-1"));
    return job;
  }

  Outlet outlet() { return campus.overflow().outlets().at(0); }

  SimulatedCluster lab{{}};
  SimulatedCampus campus{lab};
};

TEST_F(Overflow, AllocationsFollowTheWorkUpToTheMost) {
  lab.run_time = [](JobId, std::uint32_t) { return 1min; };
  campus.add_outlet(3);
  lab.pass(1h);
  EXPECT_EQ(campus.voyages, 0) << "with no work, the cluster hears nothing";

  lab.submit(3);
  lab.pass(10s);
  EXPECT_EQ(campus.count(State::running), 2);
  const SetId many = lab.submit(20);
  lab.pass(10s);
  EXPECT_EQ(campus.count(State::running), 3);

  lab.pass(6min);
  EXPECT_TRUE(lab.has_done_its_work({many, 19}));
  EXPECT_THAT(campus.jobs(), IsEmpty());
  EXPECT_EQ(campus.submits, 3);
  EXPECT_EQ(outlet().cost().runs(), 23);
  EXPECT_GT(outlet().cost().core_seconds(), outlet().cost().busy_core_seconds());
}

TEST_F(Overflow, ALongWaitIsPolledGentlyAndEndsWithTheWork) {
  campus.conditions.is_full = true;
  campus.add_outlet(50);
  const SetId set = lab.submit(1000);
  lab.pass(1h);
  EXPECT_EQ(campus.count(State::pending), 50);
  EXPECT_LT(campus.voyages, 50);

  protocol::Request request;
  request.mutable_act()->set_verb(protocol::Act::CANCEL);
  request.mutable_act()->mutable_selection()->add_ranges()->set_set(set);
  lab.call(request);
  lab.pass(15s);
  EXPECT_THAT(campus.jobs(), IsEmpty());
}

TEST_F(Overflow, AJobWaitsAgainOnlyWhenTheEngineConfirmsTheEnd) {
  campus.add_outlet(2);
  const JobId job = start_one({{"max_retries", "0"}, {"job_lease_duration", "3600"}});
  campus.conditions.cannot_list = true;
  campus.kill("1001");
  lab.pass(20min);
  EXPECT_EQ(lab.record(job).phase(), protocol::RUNNING);
  EXPECT_EQ(outlet().trouble(), "the queue does not answer");

  campus.conditions.cannot_list = false;
  lab.pass(2min);
  EXPECT_THAT(lab.nodes_running(job), ElementsAre("campus-2"));
  EXPECT_EQ(lab.record(job).completions(), 0);
  EXPECT_THAT(lab.evictions(job), HasSubstr("campus-1 has ended"));
}

TEST_F(Overflow, AJobTooLongForAnyAllocationStopsSpendingThem) {
  campus.add_outlet(1, 10min);
  const JobId job = start_one();
  lab.pass(3h);
  EXPECT_EQ(campus.submits, 2);
  EXPECT_EQ(lab.record(job).phase(), protocol::WAITING);
}

TEST_F(Overflow, RefusalsBackOffAndThenPauseWithTheClustersWords) {
  campus.conditions.refusal = "Invalid account";
  campus.add_outlet(4);
  const JobId job{lab.submit(8), 0};
  lab.pass(10s);
  EXPECT_EQ(outlet().state(), Outlet::OPEN);
  lab.pass(10min);
  EXPECT_TRUE(outlet().has_paused_itself());
  EXPECT_EQ(outlet().trouble(), "Invalid account");
  const std::size_t voyages = campus.voyages;
  lab.crash();
  lab.pass(1h);
  EXPECT_EQ(campus.voyages, voyages + 1) << "a new controller looks once for what the last has left";

  campus.conditions.refusal.clear();
  campus.change_outlet(ChangeOutlet::RESUME);
  lab.pass(10s);
  EXPECT_THAT(lab.nodes_running(job), Not(IsEmpty()));
}

TEST_F(Overflow, AgentsThatDieUnderTheirFirstJobPauseTheOutlet) {
  campus.add_outlet(1);
  const JobId job{lab.submit(1), 0};
  for (int second = 0; second < 600; ++second) {
    lab.pass(1s);
    if (!lab.nodes_running(job).empty()) campus.kill(campus.jobs().begin()->first);
  }
  EXPECT_EQ(campus.submits, 5);
  EXPECT_TRUE(outlet().has_paused_itself());
}

TEST_F(Overflow, OneSmallAllocationDoesNotShutLargerJobsOutForGood) {
  lab.run_time = [](JobId, std::uint32_t) { return 1s; };
  campus.add_outlet(1);
  lab.submit(1);
  lab.pass(1min);
  lab.submit(1, {{"request_memory", "100G"}});
  lab.pass(5min);
  EXPECT_EQ(campus.submits, 1);
  lab.pass(6min);
  EXPECT_EQ(campus.submits, 2);
}

TEST_F(Overflow, ASubmitThatOutlivesItsControllerIsAdopted) {
  campus.conditions = {.is_full = true, .voyage_time = 20s};
  campus.add_outlet(5);
  lab.submit(1);
  lab.pass(5s);
  lab.crash();
  lab.pass(5min);
  EXPECT_EQ(campus.submits, 1);
  EXPECT_EQ(campus.overflow().allocations().at(0).job(), "1001");
}

TEST_F(Overflow, AJobThatTurnsUpAfterItsSubmitFailedIsCancelled) {
  campus.conditions = {.is_full = true, .lateness = 1min};
  campus.add_outlet(1);
  lab.submit(1);
  lab.pass(2s);
  ASSERT_EQ(campus.submits, 1);
  campus.change_outlet(ChangeOutlet::REMOVE);
  lab.pass(10min);
  EXPECT_THAT(campus.jobs(), IsEmpty());
}

TEST_F(Overflow, ATicketLetsOneAgentInUnderOneName) {
  campus.conditions.is_full = true;
  campus.add_outlet(1);
  lab.submit(1);
  lab.pass(5s);
  const auto refusal = [&](const std::string& name, const std::string& key) {
    protocol::Enrol request;
    request.set_secret(campus.jobs().at("1001").ticket.token());
    request.set_name(name);
    request.set_key(key);
    return lab.enrol(request).error();
  };
  EXPECT_THAT(refusal("n1", "first"), HasSubstr("knows no such invitation"));
  EXPECT_EQ(refusal("campus-1", "first"), "");
  lab.crash();
  EXPECT_EQ(refusal("campus-1", "first"), "") << "the answer may have been lost";
  EXPECT_THAT(refusal("campus-1", "second"), HasSubstr("knows no such invitation"));
}

TEST_F(Overflow, AnAllocationRunsItsOwnersJobsAndCanDoNothingElse) {
  lab.run_time = [](JobId, std::uint32_t) { return 15s; };
  campus.add_outlet(1);
  start_one();
  lab.pass(15s);
  protocol::Request request;
  request.set_describe_pool(true);
  EXPECT_THAT(lab.call(request, {"ada", true, true, "campus-1"}).error(), HasSubstr("only runs jobs"));

  protocol::AgentReport claim;
  *claim.mutable_node() = test::with(test::node("n1", 2), "IsOverflow", "false");
  *claim.mutable_node() = test::with(claim.node(), "Costly", "regexp(\"a*\", TARGET.Cmd)");
  claim.mutable_node()->mutable_tenancy()->set_owner("ben");
  lab.report("campus-1", claim);
  const protocol::Node node = lab.status("campus-1").node();
  EXPECT_EQ(node.tenancy().owner(), "ada");
  EXPECT_THAT(node.attributes(), IsEmpty());
}

TEST_F(Overflow, NoReplyHasASecretOrAnEnvironment) {
  campus.conditions.is_full = true;
  campus.add_outlet(1);
  lab.submit(1);
  lab.pass(5s);
  protocol::Request request;
  request.set_describe_pool(true);
  const std::string all = campus.overflow().SerializeAsString() + lab.call(request).SerializeAsString();
  EXPECT_THAT(all, HasSubstr("campus-1"));
  EXPECT_THAT(all, Not(HasSubstr("swordfish")));
  EXPECT_THAT(all, Not(HasSubstr(campus.jobs().at("1001").ticket.token())));
  EXPECT_FALSE(campus.overflow({"ben"}).outlets().at(0).has_route());
  EXPECT_THAT(campus.change_outlet(ChangeOutlet::PAUSE, {"ben"}).error(), HasSubstr("only root and"));
  EXPECT_THAT(campus.change_outlet(ChangeOutlet::RESUME, {"root", true}).error(), HasSubstr("only they"));
}

}  // namespace
}  // namespace roost::controller
