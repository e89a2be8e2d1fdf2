#include <sys/mman.h>
#include <unistd.h>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/checkup.h"
#include "cli/listen_setting.h"
#include "cli/node_table.h"
#include "cli/status_cluster.h"
#include "cli/whereabouts.h"
#include "client/standstill.h"
#include "config/configuration.h"
#include "os/file.h"

namespace roost::cli {
namespace {

using namespace std::chrono_literals;
using client::NodeState;
using client::NodeStatus;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

void add_resource(google::protobuf::RepeatedPtrField<protocol::Resource>& resources, const char* name,
                  std::int64_t amount) {
  protocol::Resource& resource = *resources.Add();
  resource.set_name(name);
  resource.set_amount(amount);
}

/// The controller, which has no CPUs, is `head`. Then come n1, n2, ..., each with 8.
protocol::PoolInfo cluster_of(int members) {
  protocol::PoolInfo pool;
  pool.set_host("head");
  pool.set_version("1.0");
  pool.set_listens_at("10.0.0.1:9620");
  pool.add_nodes()->mutable_node()->set_name("head");
  for (int number = 1; number <= members; ++number) {
    NodeStatus& node = *pool.add_nodes();
    node.mutable_node()->set_name(fmt::format("n{}", number));
    add_resource(*node.mutable_node()->mutable_resources(), "Cpus", 8);
    node.mutable_standing()->set_is_connected(true);
    node.mutable_standing()->mutable_contact()->set_at(to_millis(current_time()));
    node.mutable_standing()->mutable_contact()->set_version("1.0");
  }
  return pool;
}

protocol::JobRecord& add_run(NodeStatus& node, Duration lease) {
  protocol::Stretch& job = *node.add_runs();
  job.set_set(static_cast<std::uint32_t>(node.runs_size()));
  protocol::JobRecord& record = *job.mutable_record();
  record.set_phase(protocol::RUNNING);
  record.mutable_run()->mutable_limits()->set_lease_ms(lease.count());
  add_resource(*record.mutable_run()->mutable_booked(), "Cpus", 2);
  return record;
}

std::string printed(const auto& print, term::Display display = {}) {
  const os::File file{::memfd_create("screen", MFD_CLOEXEC)};
  term::Output out{file.fd(), display};
  print(out);
  out.flush();
  ::lseek(file.fd(), 0, SEEK_SET);
  return os::read_all(file.fd());
}

std::string status_of(const protocol::PoolInfo& pool, term::Display display = {}) {
  return printed([&](term::Output& out) { print_cluster(out, pool); }, display);
}

std::string table_of(const protocol::PoolInfo& pool) {
  return printed([&](term::Output& out) { print_node_table(out, pool, nodes_named(pool)); });
}

Check finding_on(const protocol::PoolInfo& pool, std::string_view topic) {
  const std::vector<Check> checks = check_cluster(Home::system(), pool);
  const auto found = std::ranges::find(checks, topic, &Check::topic);
  return found == checks.end() ? Check{} : *found;
}

TEST(Nodes, TheGravestStateCountsAndEveryReasonIsGiven) {
  protocol::PoolInfo pool = cluster_of(1);
  NodeStatus& node = *pool.mutable_nodes(1);
  EXPECT_EQ(client::state_of(node), NodeState::up);
  node.mutable_drain()->set_by("ada");
  EXPECT_EQ(client::state_of(node), NodeState::drained);
  add_run(node, 1h);
  EXPECT_EQ(client::state_of(node), NodeState::draining);
  node.mutable_node()->set_trouble("its disk is full");
  EXPECT_EQ(client::state_of(node), NodeState::set_aside);

  const Time contact = from_millis(node.standing().contact().at());
  node.mutable_standing()->set_is_connected(false);
  node.mutable_standing()->set_leases_end_at(to_millis(contact + 1h));
  EXPECT_EQ(client::state_of(node), NodeState::away);
  EXPECT_EQ(hindrances_of(node, contact + 3min),
            "out of contact for 3m00s; the first of its leases ends in 57m00s; set aside: its disk is full; "
            "drained by ada");
  node.mutable_standing()->set_is_dead(true);
  EXPECT_EQ(client::state_of(node), NodeState::dead);
}

TEST(Nodes, AreListedAsPeopleCount) {
  const protocol::PoolInfo pool = cluster_of(10);
  EXPECT_EQ(nodes_named(pool).back()->node().name(), "n10");
}

TEST(Nodes, AnUnknownNameGetsTheNearest) {
  protocol::PoolInfo pool = cluster_of(1);
  pool.mutable_nodes(1)->mutable_node()->set_name("gpu1.lab.example");
  EXPECT_THAT(client::no_such_node(pool, "haed"), HasSubstr("did you mean `head`?"));
  EXPECT_THAT(client::no_such_node(pool, "GPU1"), HasSubstr("did you mean `gpu1.lab.example`?"));
  EXPECT_EQ(client::no_such_node(pool, "printer"), "the pool has no machine 'printer'");
}

TEST(Nodes, SkewIsShownAndANodesOwnIsTakenOffItsClock) {
  protocol::PoolInfo pool = cluster_of(2);
  pool.mutable_nodes(1)->mutable_standing()->mutable_contact()->set_skew_ms(-125'000);
  pool.mutable_nodes(2)->mutable_standing()->mutable_contact()->set_skew_ms(40);
  EXPECT_THAT(table_of(pool), AllOf(HasSubstr("2m05s behind"), Not(HasSubstr("ahead"))));
  EXPECT_THAT(status_of(pool), HasSubstr("its clock is 2m05s behind"));
  EXPECT_THAT(finding_on(pool, "clocks").finding, AllOf(HasSubstr("n1: 2m05s behind"), Not(HasSubstr("n2"))));
  EXPECT_EQ(client::own_skew(pool), 0s);
  pool.set_users_host("n1");
  EXPECT_EQ(client::own_skew(pool), -125s);
}

TEST(Nodes, WhatANodeSaysOfItselfStaysText) {
  protocol::PoolInfo pool = cluster_of(1);
  const std::string forged = "\x1b[2J\nn9  up";
  pool.mutable_nodes(1)->mutable_node()->set_trouble(forged);
  pool.mutable_nodes(1)->mutable_standing()->mutable_contact()->set_version(forged);
  pool.mutable_nodes(1)->mutable_sighting()->set_gpu_trouble(forged);
  for (const std::string& text : {table_of(pool), status_of(pool), finding_on(pool, "nodes").finding,
                                  finding_on(pool, "releases").finding, client::standstills(pool).at(0)}) {
    EXPECT_THAT(text, AllOf(HasSubstr("\\x1b[2J"), Not(HasSubstr("\x1b")), Not(HasSubstr("\nn9"))));
  }
}

TEST(Status, CountsNothingAsFreeOnANodeThatStartsNoJob) {
  protocol::PoolInfo pool = cluster_of(3);
  add_run(*pool.mutable_nodes(1), 1h);
  add_run(*pool.mutable_nodes(2), 1h);
  pool.mutable_nodes(2)->mutable_standing()->set_is_connected(false);
  pool.mutable_nodes(3)->mutable_drain()->set_by("ada");
  add_resource(*pool.mutable_nodes(0)->mutable_node()->mutable_resources(), "Memory", 1024);
  EXPECT_THAT(status_of(pool), AllOf(HasSubstr("RESOURCE  BOOKED  OFFLINE  FREE  TOTAL\n"
                                               "cpus           4       14     6     24"),
                                     HasSubstr("4 nodes: 2 up, 1 drained, 1 away.")));
}

TEST(Status, OfAThousandNodesFitsATerminalAndIsWholeInAPipe) {
  protocol::PoolInfo pool = cluster_of(1000);
  pool.mutable_nodes(700)->mutable_standing()->set_is_connected(false);
  const std::string screen = status_of(pool, {.columns = 100});
  EXPECT_LT(std::ranges::count(screen, '\n'), 20);
  EXPECT_THAT(screen, HasSubstr("n700  away"));
  EXPECT_GT(std::ranges::count(status_of(pool), '\n'), 1000);
}

TEST(Standstills, OfManyNodesAreOneSentence) {
  protocol::PoolInfo pool = cluster_of(32);
  for (int index = 1; index <= 30; ++index)
    pool.mutable_nodes(index)->mutable_standing()->set_is_connected(false);
  pool.mutable_nodes(31)->mutable_drain();
  EXPECT_THAT(client::standstills(pool), ElementsAre("These nodes start no job: n31 (drained); n1, n2, n3, "
                                                     "n4 and 26 more (away). `roost nodes` says why."));
  EXPECT_TRUE(client::starts_jobs(pool));
  pool.mutable_nodes(32)->mutable_drain();
  EXPECT_FALSE(client::starts_jobs(pool));
}

TEST(Doctor, TakesAnAbsentNodeForAFaultUnlessItWasDrained) {
  protocol::PoolInfo pool = cluster_of(2);
  EXPECT_EQ(finding_on(pool, "nodes").verdict, Check::Verdict::ok);
  pool.mutable_nodes(2)->mutable_standing()->set_is_connected(false);
  EXPECT_EQ(finding_on(pool, "nodes").verdict, Check::Verdict::fault);
  pool.mutable_nodes(2)->mutable_drain();
  EXPECT_EQ(finding_on(pool, "nodes").verdict, Check::Verdict::note);
  pool.clear_listens_at();
  EXPECT_EQ(finding_on(pool, "link").verdict, Check::Verdict::fault);
}

TEST(Whereabouts, EachJobIsToldOfItsOwnLease) {
  protocol::PoolInfo pool = cluster_of(1);
  NodeStatus& node = *pool.mutable_nodes(1);
  const Time contact = from_millis(node.standing().contact().at());
  node.mutable_standing()->set_leases_end_at(to_millis(contact + 1h));
  add_run(node, 1h);
  protocol::JobRecord& longer = add_run(node, 5h);
  EXPECT_THAT(contact_warning(longer, node, contact + 10min),
              HasSubstr("no contact with n1 for 10m00s; the job carries on, and without contact is queued "
                        "again when its lease ends in 4h50m"));
  protocol::JobRecord gang;
  gang.mutable_run()->set_node("head");
  *gang.add_mates() = longer.run();
  gang.mutable_mates(0)->set_node("n1");
  EXPECT_THAT(contact_warning(gang, node, contact), HasSubstr("ends in 5h00m"));
  longer.set_phase(protocol::CANCELLING);
  EXPECT_THAT(contact_warning(longer, node, contact), HasSubstr("the job is stopped once there is"));
}

TEST(Whereabouts, AGangIsItsFirstNodeAndTheNumberOfOthers) {
  protocol::JobRecord record;
  record.mutable_run()->set_node("n1");
  record.add_mates()->set_node("n1");
  EXPECT_EQ(short_place(record), "n1");
  for (const char* node : {"n2", "n3", "n3"}) record.add_mates()->set_node(node);
  EXPECT_EQ(short_place(record), "n1+2");
}

TEST(ListenSetting, IsAddedInTheFilesOwnLineEnds) {
  EXPECT_EQ(appendix_for("", "L"), "L\n");
  EXPECT_EQ(appendix_for("A = 1", "L"), "\n\nL\n");
  EXPECT_EQ(appendix_for("A = 1\r\n", "L"), "\r\nL\r\n");
  EXPECT_EQ(appendix_for("A = 1\r\nB = 2", "L"), "\r\n\r\nL\r\n");
  EXPECT_EQ(appendix_for("A = 1\r", "L"), "\rL\r");
}

TEST(ListenSetting, ChangesNoOtherSetting) {
  const std::string path = testing::TempDir() + fmt::format("listen-{}.conf", ::getpid());
  for (const std::string before :
       {"A = 1", "A = 1 \\", "A = 1 \\\r\n", "\ufeffA = 1\r", "A = 1\n# end \\", "A = 1 \\\n# B"}) {
    os::write_file(path, before + appendix_for(before, "LISTEN = head:1"));
    config::Configuration settings{path, {}};
    EXPECT_EQ(settings.value("A"), "1") << before;
    EXPECT_EQ(settings.value("LISTEN"), "head:1") << before;
  }
  ::unlink(path.c_str());
}

}  // namespace
}  // namespace roost::cli
