#include <cmath>
#include <limits>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "controller/simulated_cluster.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using launch::Failure;
using launch::RunState;
using protocol::Act;
using protocol::Obstacle;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Duration lease = SimulatedCluster::lease;

protocol::Enrol enrolment(const std::string& secret, const std::string& name,
                          const std::string& user = "ada") {
  protocol::Enrol request;
  request.set_secret(secret);
  request.set_name(name);
  request.set_key("new key");
  request.set_user(user);
  return request;
}

Failure failure(Failure::Step step, int error_number, const std::string& message) {
  Failure made;
  made.set_step(step);
  made.set_error_number(error_number);
  made.set_message(message);
  return made;
}

struct Cluster : testing::Test {
  /// It starts on n1, and can run on n2.
  JobId submit_to_n1(SimulatedCluster::Lines lines = {}) {
    lines.push_back({"rank", "Machine == \"n1\""});
    const JobId job{lab.submit(1, std::move(lines)), 0};
    lab.pass(2s);
    return job;
  }

  std::string refusal_of(const Asker& asker, protocol::Call::Purpose purpose, std::uint64_t run) {
    protocol::Call call;
    call.set_purpose(purpose);
    call.set_run(run);
    try {
      return "answered by " + lab.controller().brief_for(asker, call).node();
    } catch (const Refusal& refusal) {
      return refusal.what();
    }
  }

  SimulatedCluster lab{{test::node("n1", 2), test::node("n2", 2)}};
};

TEST_F(Cluster, EachBadEnrolmentIsToldWhatIsWrongAndUsesNoInvitation) {
  const std::string secret = lab.invite(1), late = lab.invite(1);
  const auto refusal = [&](const protocol::Enrol& request) { return lab.enrol(request).error(); };
  EXPECT_THAT(refusal(enrolment("0123456789abcdef", "n1")), HasSubstr("knows no such invitation"));
  EXPECT_THAT(refusal(enrolment("", "n1")), HasSubstr("needs an invitation"));
  EXPECT_THAT(refusal(enrolment(secret, "N1")), HasSubstr("n1 is taken by another node"));
  EXPECT_THAT(refusal(enrolment(secret, "head")), HasSubstr("taken by the controller"));
  EXPECT_THAT(refusal(enrolment(secret, "../\x1b")), HasSubstr("'../\\x1b' is no valid name"));
  EXPECT_THAT(refusal(enrolment(secret, "n3", "ben")), HasSubstr("ada's personal pool"));

  lab.crash();
  EXPECT_EQ(lab.enrol(enrolment(secret, "n3")).member().name(), "n3");
  lab.crash();
  EXPECT_EQ(refusal(enrolment(secret, "n3")), "") << "the answer may have been lost";
  EXPECT_EQ(refusal(enrolment("", "n3")), "") << "a renewal";
  EXPECT_THAT(refusal(enrolment(secret, "n4")), HasSubstr("used up"));
  lab.set_calendar_forward(2h);
  EXPECT_THAT(refusal(enrolment(late, "n4")), HasSubstr("expired 1h00m ago"));

  lab.give_up("n3", true);
  lab.crash();
  EXPECT_THAT(refusal(enrolment("", "n3")), HasSubstr("no member"));
}

TEST_F(Cluster, OnlyASubmitHostSpeaksForUsersAndItsJobsAndLogsBelongThere) {
  lab.enrol(enrolment(lab.invite(1, false), "n3"));
  protocol::Request request;
  request.set_describe_pool(true);
  EXPECT_THAT(lab.call(request, {"ada", true, true, "n3"}).error(),
              HasSubstr("not invited as a submit host"));
  EXPECT_THAT(lab.call(request, {"ben", false, true, "n2"}).error(), HasSubstr("personal pool"));
  EXPECT_EQ(lab.call(request, {"ada", true, true, "n2"}).pool().users_host(), "n2");

  lab.power_off("n2");
  lab.pass(10s);
  const JobId local{lab.submit(1, {{"universe", "local"}}, "n2"), 0};
  EXPECT_EQ(lab.why(local).obstacle().kind(), Obstacle::NODE_AWAY);
  lab.boot("n2");
  lab.pass(2s);
  EXPECT_THAT(lab.nodes_running(local), ElementsAre("n2"));
  EXPECT_THAT(lab.log_writers(), ElementsAre("n2/ada"));

  EXPECT_THAT(lab.give_up("n2", true).error(), HasSubstr("still running 1 job"));
  lab.give_up("n2", true, true);
  lab.pass(5s);
  EXPECT_THAT(lab.nodes_running(local), ElementsAre("head"));
  EXPECT_THAT(lab.evictions(local), HasSubstr("n2 was removed from the pool by ada"));
  EXPECT_FALSE(lab.status("n2").has_node());
}

TEST_F(Cluster, ARunOutlastsAPartitionAndARestartButNotItsLease) {
  const JobId job = submit_to_n1(), patient = submit_to_n1({{"job_lease_duration", "600"}});
  lab.at("n1").is_cut_off = true;
  lab.pass(lease - 10s);
  const protocol::PoolInfo::Standing standing = lab.status("n1").standing();
  EXPECT_FALSE(standing.is_connected());
  EXPECT_GT(from_millis(standing.leases_end_at()), lab.now() + 8s);
  lab.crash();
  lab.at("n1").is_cut_off = false;
  lab.pass(10s);
  EXPECT_EQ(lab.record(job).starts(), 1);

  lab.at("n1").is_cut_off = true;
  lab.pass(lease / 2);
  lab.set_calendar_forward(48h);
  lab.pass(lease / 2);
  EXPECT_THAT(lab.nodes_running(job), IsEmpty());
  lab.pass(15s);
  EXPECT_THAT(lab.nodes_running(job), ElementsAre("n2"));
  EXPECT_THAT(lab.evictions(job), HasSubstr("n1 was out of contact for longer than its lease of 1m00s"));
  EXPECT_EQ(lab.record(job).lost_in_a_row(), 0);
  EXPECT_THAT(refusal_of({"ada", true, true, "n1"}, protocol::Call::FILES, 1), HasSubstr("is over"));

  lab.at("n1").is_cut_off = false;
  lab.pass(5s);
  EXPECT_THAT(lab.nodes_running(patient), ElementsAre("n1"));
  EXPECT_EQ(lab.record(patient).starts(), 1);
  EXPECT_EQ(lab.runs_kept(), 2);
}

TEST_F(Cluster, ARebootOrAnAdministratorsWordGivesJobsBackAtOnce) {
  const JobId job = submit_to_n1();
  lab.power_off("n1");
  lab.boot("n1");
  lab.pass(3s);
  EXPECT_EQ(lab.record(job).starts(), 2);
  ASSERT_THAT(lab.nodes_running(job), ElementsAre("n1"));

  lab.power_off("n1");
  lab.give_up("n1");
  lab.pass(3s);
  EXPECT_THAT(lab.nodes_running(job), ElementsAre("n2"));
  EXPECT_THAT(lab.evictions(job), HasSubstr("n1 was declared dead by ada"));
  lab.crash();
  EXPECT_TRUE(lab.status("n1").standing().is_dead());
  lab.boot("n1");
  lab.pass(3s);
  EXPECT_FALSE(lab.status("n1").standing().is_dead());
  EXPECT_THAT(lab.give_up("head").error(), HasSubstr("controller's own"));
}

TEST_F(Cluster, ANodeThatWasWronglyDeclaredDeadEndsItsOldRunBeforeItGetsTheJobAgain) {
  const JobId job = submit_to_n1({{"requirements", "Machine == \"n1\""}});
  lab.at("n1").is_cut_off = true;
  lab.pass(10s);
  lab.give_up("n1");
  lab.at("n1").is_cut_off = false;
  lab.pass(5s);
  EXPECT_EQ(lab.record(job).starts(), 2);
  EXPECT_EQ(lab.runs_kept(), 1);
}

TEST_F(Cluster, ACancelWaitsForAnUnreachableNodeAndAJobThatNeedsItIsNotHopeless) {
  const JobId job = submit_to_n1();
  lab.at("n1").is_cut_off = true;
  lab.pass(10s);
  lab.crash();
  lab.pass(2s);
  const JobId picky{lab.submit(1, {{"requirements", "Machine == \"n1\""}}), 0};
  const protocol::Explanation why = lab.why(picky);
  EXPECT_EQ(why.obstacle().kind(), Obstacle::NODE_AWAY);
  EXPECT_EQ(why.obstacle().subject(), "n1");
  EXPECT_FALSE(why.never());

  lab.act(Act::CANCEL, job);
  lab.pass(10s);
  EXPECT_EQ(lab.record(job).phase(), protocol::CANCELLING);
  lab.at("n1").is_cut_off = false;
  lab.pass(3s);
  EXPECT_EQ(lab.record(job).phase(), protocol::CANCELLED);
  EXPECT_THAT(lab.nodes_running(picky), ElementsAre("n1"));
}

TEST_F(Cluster, AfterARestoreNoOldJobStartsWhileAnAbsentNodeMayBeRunningIt) {
  const JobId job = submit_to_n1({{"hold", "true"}});
  store::Recovered backup = lab.back_up();
  backup.queue.at(0).mutable_record()->set_phase(protocol::WAITING);
  backup.sets.at(0).info.mutable_counts()->clear_held();
  backup.sets.at(0).info.mutable_counts()->set_waiting(1);
  lab.act(Act::RELEASE, job);
  lab.pass(2s);
  lab.at("n1").is_cut_off = true;
  lab.restore(backup);
  const JobId fresh = submit_to_n1();
  lab.pass(lease / 2);
  EXPECT_THAT(lab.nodes_running(fresh), ElementsAre("n2"));
  EXPECT_EQ(lab.why(job).obstacle().subject(), "n1");
  EXPECT_EQ(lab.record(job).starts(), 0);

  lab.at("n1").is_cut_off = false;
  lab.pass(3s);
  EXPECT_EQ(lab.record(job).phase(), protocol::RUNNING);
  EXPECT_FALSE(lab.status("n1").standing().is_awaited());
}

TEST_F(Cluster, AfterARestoreANodeIsAwaitedForTheLongestLeaseOfAnyJob) {
  lab.power_off("n1");
  lab.power_off("n2");
  lab.pass(20s);
  const JobId job = submit_to_n1({{"job_lease_duration", "300"}});
  lab.restore(lab.back_up());
  lab.boot("n2");
  lab.pass(4 * lease);
  EXPECT_EQ(lab.record(job).starts(), 0);
  lab.pass(2 * lease);
  EXPECT_THAT(lab.nodes_running(job), ElementsAre("n2"));
}

TEST_F(Cluster, AfterARestoreNoOldJobStartsUntilUnknownRunsOnTheControllersMachineAreDead) {
  const JobId job = submit_to_n1({{"hold", "true"}});
  lab.crash();
  lab.pass(5s);
  protocol::AgentReport report;
  *report.mutable_node() = lab.status("head").node();
  report.add_runs()->set_run(1234);
  lab.report("head", report);
  lab.act(Act::RELEASE, job);
  lab.pass(10s);
  EXPECT_EQ(lab.why(job).obstacle().kind(), Obstacle::EARLIER_RUN);

  report.clear_node();
  report.mutable_runs(0)->set_stage(RunState::ENDED);
  lab.report("head", report);
  lab.pass(3s);
  EXPECT_THAT(lab.nodes_running(job), ElementsAre("n1"));
}

TEST_F(Cluster, JobsThatWaitForTheirSubmitHostsFilesLeaveThePoolToOthers) {
  const SimulatedCluster::Lines on_n1{{"requirements", "Machine == \"n1\""}};
  lab.at("n1").gets_no_inputs = true;
  const JobId stranded{lab.submit(5, on_n1, "n2"), 0};
  lab.pass(5min);
  EXPECT_EQ(lab.record(stranded).phase(), protocol::RUNNING) << "a transfer may take long";

  lab.at("n1").gets_no_inputs = false;
  lab.power_off("n2");
  const JobId other{lab.submit(1, on_n1), 0};
  lab.pass(30s);
  EXPECT_EQ(lab.record(stranded).phase(), protocol::RUNNING) << "a short outage is waited out";
  lab.pass(1min);
  EXPECT_THAT(lab.nodes_running(other), ElementsAre("n1"));
  EXPECT_THAT(lab.evictions(stranded), HasSubstr("Its files are on n2, which is out of contact"));
  EXPECT_EQ(lab.why(stranded).obstacle().subject(), "n2");
  EXPECT_EQ(lab.runs_launched(), 1);

  lab.boot("n2");
  lab.pass(5s);
  EXPECT_THAT(lab.nodes_running(stranded), ElementsAre("n1"));
}

TEST_F(Cluster, AGangOutlivesTheRemovalOfTheNodeOnWhichItFailed) {
  lab.at("n2").failure = failure(Failure::PREPARE, EROFS, "Read-only file system");
  lab.at("n1").is_cut_off = true;
  const JobId gang{
      lab.submit(1, {{"universe", "parallel"}, {"machine_count", "2"}, {"+OnDistinctNodes", "true"}}), 0};
  lab.pass(2s);
  ASSERT_FALSE(lab.give_up("n2", true, true).has_error());
  lab.at("n1").is_cut_off = false;
  lab.pass(30s);
  EXPECT_EQ(lab.record(gang).phase(), protocol::WAITING);
  EXPECT_THAT(lab.evictions(gang), HasSubstr("Read-only file system"));
}

TEST_F(Cluster, ANodeThatKeepsFailingStartsIsSetAsideAndReturnsUnaided) {
  lab.at("n1").failure = failure(Failure::PREPARE, EROFS, "Read-only file system");
  const JobId job = submit_to_n1(), picky{lab.submit(1, {{"requirements", "Machine == \"n1\""}}), 0};
  lab.pass(30s);
  EXPECT_THAT(lab.nodes_running(job), ElementsAre("n2"));
  EXPECT_THAT(lab.evictions(job), HasSubstr("n1 could not start it: Read-only file system"));
  EXPECT_THAT(lab.status("n1").node().trouble(), HasSubstr("in a row have failed (Read-only file system)"));
  EXPECT_THAT(lab.why(picky).obstacle().subject(), HasSubstr("Read-only file system"));
  EXPECT_LE(lab.record(picky).starts(), 4) << "the pauses grow";

  lab.at("n1").failure.reset();
  lab.pass(60s);
  EXPECT_THAT(lab.nodes_running(picky), ElementsAre("n1"));
  EXPECT_EQ(lab.status("n1").node().trouble(), "");
}

TEST_F(Cluster, ANodeThatCannotRunWhatOthersDoStopsSwallowingTheSet) {
  lab.at("n1").failure = failure(Failure::EXECUTE, ENOENT, "no such program");
  const SetId set = lab.submit(50);
  lab.pass(3s);
  EXPECT_THAT(lab.status("n1").node().trouble(), HasSubstr("no such program"));
  EXPECT_EQ(lab.record({set, 10}).starts(), 0);
}

TEST_F(Cluster, AProgramThatRunsNowhereSetsNoNodeAside) {
  lab.at("n1").failure = lab.at("n2").failure = failure(Failure::EXECUTE, ENOENT, "no such program");
  const SetId set = lab.submit(4);
  lab.pass(3s);
  EXPECT_EQ(lab.record({set, 3}).phase(), protocol::HELD);
  EXPECT_EQ(lab.status("n1").node().trouble() + lab.status("n2").node().trouble(), "");
}

TEST_F(Cluster, AFullDiskSendsJobsElsewhereUntilTheNodeSaysThatItHasRoom) {
  lab.at("n1").is_cut_off = true;
  const JobId job = submit_to_n1();
  protocol::AgentReport report;
  report.set_trouble("the disk of /scratch is full");
  lab.report("n1", report);
  lab.at("n1") = {.failure = failure(Failure::STAGE_IN, ENOSPC, "No space left on device")};
  lab.pass(3s);
  EXPECT_THAT(lab.nodes_running(job), ElementsAre("n2"));
  EXPECT_THAT(lab.evictions(job), HasSubstr("the disk of /scratch is full"));

  lab.at("n1") = {};
  report.set_trouble("");
  lab.report("n1", report);
  EXPECT_THAT(lab.nodes_running(submit_to_n1()), ElementsAre("n1"));
}

TEST_F(Cluster, AJobIsHeldWithTheReasonOnlyOnceEveryNodeHasFailedIt) {
  lab.at("n1").failure = failure(Failure::ENTER_DIRECTORY, ENOENT, "no folder /data");
  lab.at("n2").failure = failure(Failure::PREPARE, EUSERS, "this machine has no account 'ada'");
  lab.at("n2").is_cut_off = true;
  lab.pass(10s);
  const JobId job = submit_to_n1();
  EXPECT_EQ(lab.record(job).phase(), protocol::WAITING);
  lab.at("n2").is_cut_off = false;
  lab.pass(3s);
  EXPECT_THAT(lab.record(job).hold().reason(), HasSubstr("n2: this machine has no account 'ada'"));
  EXPECT_EQ(lab.record(job).starts(), 2);

  lab.at("n1").failure.reset();
  lab.act(Act::RELEASE, job);
  lab.pass(2s);
  EXPECT_THAT(lab.nodes_running(job), ElementsAre("n1"));
}

TEST_F(Cluster, ANodeCanSpeakAndCallOnlyForItsOwnRuns) {
  const JobId job = submit_to_n1();
  protocol::AgentReport report;
  RunState& state = *report.add_runs();
  state.set_run(lab.run_of(job));
  state.set_stage(RunState::ENDED);
  state.mutable_exit()->set_code(0);
  lab.report("n2", report);
  *report.mutable_node() = test::node("n1", 64);
  lab.report("n2", report);
  lab.report("stranger", report);
  lab.pass(1s);
  EXPECT_EQ(lab.record(job).phase(), protocol::RUNNING);
  EXPECT_EQ(ads::amount_of(lab.status("n1").node().resources(), "Cpus"), 2);
  EXPECT_FALSE(lab.status("stranger").has_node());

  using protocol::Call;
  EXPECT_EQ(refusal_of({"ada", false, true, "n1"}, Call::FILES, state.run()), "answered by head");
  EXPECT_EQ(refusal_of({"ada", false, true, "n2"}, Call::OUTPUT, state.run()), "answered by n1");
  EXPECT_THAT(refusal_of({"ada", true, true, "n2"}, Call::FILES, state.run()), HasSubstr("not one that n2"));
  EXPECT_THAT(refusal_of({"root", true, true, "n1"}, Call::FILES, state.run()), HasSubstr("is ada's"));
  EXPECT_THAT(refusal_of({"ben"}, Call::OUTPUT, state.run()), HasSubstr("is ada's"));
  EXPECT_THAT(refusal_of({"ada", true, true, "n1"}, Call::SHELL, state.run()), HasSubstr("no slot on"));
  EXPECT_THAT(refusal_of({"ada", true, true, "n1"}, Call::LOGS, state.run()),
              HasSubstr("only the controller"));
}

TEST_F(Cluster, AnAbsurdDescriptionPutsOnlyThatNodeOutOfService) {
  const protocol::Node sound = test::node("n1", 2);
  std::vector<protocol::Node> absurd{test::with(sound, "Start", "1 +"),
                                     test::with(sound, "a b", "1"),
                                     test::with(sound, "Note", std::string(1 << 20, '1')),
                                     test::node("n1", -1),
                                     test::node("n1", 2'000'000),
                                     test::in_slots(sound, 3000)};
  absurd.emplace_back(sound).clear_slots();
  absurd.emplace_back(sound).set_vacate_ms(std::numeric_limits<std::int64_t>::max());
  absurd.emplace_back(sound).mutable_resources(3)->add_ids("uncounted");
  *absurd.emplace_back(sound).mutable_slots(0)->add_resources() = test::resource("Unknown", 1);
  for (const protocol::Node& node : absurd) {
    protocol::AgentReport report;
    *report.mutable_node() = node;
    lab.report("n1", report);
    EXPECT_THAT(lab.status("n1").node().trouble(), HasSubstr("refuses its description"));
  }
  EXPECT_THAT(lab.nodes_running(submit_to_n1()), ElementsAre("n2"));
}

TEST_F(Cluster, AbsurdFiguresAndTextAreBounded) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const JobId job = submit_to_n1();
  protocol::AgentReport report;
  report.set_trouble("\x1b" + std::string(1 << 20, 'x'));
  report.mutable_sighting()->set_outside_cores(std::nan(""));
  report.mutable_sighting()->set_outside_memory_mib(most);
  RunState& state = *report.add_runs();
  state.set_run(lab.run_of(job));
  state.set_stage(RunState::ENDED);
  state.set_exited_at(-most);
  state.set_ended_at(most);
  state.mutable_usage()->set_peak_memory_kib(most);
  state.mutable_usage()->set_user_cpu_ms(-most);
  *state.mutable_failure() = failure(Failure::STAGE_OUT, -1, std::string(1 << 20, 'x'));
  lab.report("n1", report);

  const protocol::JobRecord record = lab.record(job);
  EXPECT_EQ(record.phase(), protocol::HELD);
  EXPECT_LE(from_millis(record.phase_since()), lab.now());
  EXPECT_EQ(record.total_usage().user_cpu_ms(), 0);
  EXPECT_LT(record.ByteSizeLong(), 20'000);
  const protocol::PoolInfo::NodeStatus status = lab.status("n1");
  EXPECT_THAT(status.node().trouble(), testing::StartsWith("\\x1bxxx"));
  EXPECT_LT(status.ByteSizeLong(), 2000);
  EXPECT_EQ(status.sighting().outside_cores(), 0);
}

/// ROOST_NODES=1000 makes it the size of a large site.
TEST(LargeCluster, MembersThatComeAndGoTogetherOrForEverHoldUpNoStarts) {
  const char* wanted = std::getenv("ROOST_NODES");
  const int count = wanted == nullptr ? 30 : std::stoi(wanted);
  std::vector<protocol::Node> nodes;
  nodes.reserve(static_cast<std::size_t>(count));
  for (int number = 0; number < count; ++number) nodes.push_back(test::node(fmt::format("n{}", number), 4));
  SimulatedCluster lab{nodes};
  lab.submit(100 * count, {{"log", "/dev/null"}, {"request_memory", "10"}});
  lab.pass(5s);
  ASSERT_EQ(lab.runs_launched(), 4 * count);

  const auto steps_to_reconnect = [&](int first, int end) {
    const classad::Tally tally;
    for (int number = first; number < end; ++number) lab.break_pipe(nodes[number].name());
    lab.pass(5s);
    return tally.steps();
  };
  const std::uint64_t for_one = steps_to_reconnect(0, 1);
  EXPECT_LT(steps_to_reconnect(0, count), 4 * for_one);
  EXPECT_EQ(lab.runs_launched(), 4 * count);

  lab.at("n1").lateness = 200ms;
  for (std::uint32_t proc = 0; proc < 8; ++proc) {
    lab.break_pipe("n1");
    if (lab.nodes_running({1, proc}) == std::vector<std::string>{"n1"}) continue;
    const std::size_t before = lab.runs_launched();
    lab.act(Act::CANCEL, {1, proc});
    lab.pass(1s);
    EXPECT_EQ(lab.runs_launched(), before + 1);
  }
}

}  // namespace
}  // namespace roost::controller
