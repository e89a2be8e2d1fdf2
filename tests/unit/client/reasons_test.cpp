#include "client/reasons.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace roost::client {
namespace {

using protocol::Explanation;
using protocol::Obstacle;
using testing::EndsWith;
using testing::HasSubstr;

constexpr std::int64_t now = 1'000'000;

Explanation blocked(Obstacle::Kind kind, const char* subject, double wanted, double available) {
  Explanation why;
  why.set_set(2);
  why.mutable_obstacle()->set_kind(kind);
  why.mutable_obstacle()->set_subject(subject);
  why.mutable_obstacle()->set_wanted(wanted);
  why.mutable_obstacle()->set_available(available);
  return why;
}

void add_outsider(Explanation& why, const char* user, const char* program, double cores) {
  protocol::Outsider& outsider = *why.add_outsiders();
  outsider.set_pid(40 + why.outsiders_size());
  outsider.set_user(user);
  outsider.set_program(program);
  outsider.set_cores(cores);
}

std::string sentence(const Explanation& why) { return reason_sentence(why, {}, from_millis(now)); }

TEST(Reasons, OutsideUseOfCoresNamesTheProcessAndWhenItStopsCounting) {
  Explanation why = blocked(Obstacle::OUTSIDE_USE, "Cpus", 8, 2);
  add_outsider(why, "alice", "python", 5.93);
  why.set_outsiders_ignored_at(now + 60'000);
  EXPECT_EQ(
      sentence(why),
      "Job 2.0 is waiting: it needs 8 CPUs, and the machine has 2 free while, outside the queue, alice's "
      "python (pid 41) uses 5.9 CPUs; that stops delaying it in about 60s.");
  why.set_outsiders_ignored_at(now);
  EXPECT_THAT(sentence(why), EndsWith("once no other job runs there."));
}

TEST(Reasons, OutsidersMayBeManyHiddenOrOddlyNamed) {
  Explanation why = blocked(Obstacle::OUTSIDE_USE, "Cpus", 8, 2);
  EXPECT_THAT(sentence(why), HasSubstr("other processes use the rest"));
  add_outsider(why, "bob", "\x1b[2J", 1);
  add_outsider(why, "", "", 1);
  add_outsider(why, "bob", "R", 1);
  EXPECT_THAT(sentence(why), HasSubstr("a hidden process (pid 42) uses 1 CPU, and there is 1 more"));
  EXPECT_EQ(brief_reason(why, {}),
            "needs 8 CPUs; outside the queue, bob's \\x1b[2J (pid 41) uses 1 CPU, and there are 2 more");
}

TEST(Reasons, AGangIsToldHowManyOfItsNodesHaveRoom) {
  Explanation why = blocked(Obstacle::GANG, "nodes", 4, 1);
  why.set_has_reservation(true);
  why.set_expected_start(now + 60'000);
  Explanation::Holder& holder = *why.add_holders();
  holder.set_owner("bob");
  holder.set_set(1);
  holder.set_jobs(3);
  EXPECT_EQ(
      sentence(why),
      "Job 2.0 is waiting: it needs 4 nodes at once, and only 1 has room for it while bob's job 1.0 and 2 "
      "more are running; it has the reservation, and should start in about 60s.");
  EXPECT_EQ(brief_reason(why, {}), "needs 4 nodes, 1 free; has the reservation");
  why.set_never(true);
  EXPECT_THAT(sentence(why), EndsWith("it needs 4 nodes at once, and the pool has only 1 that would do."));
}

TEST(Reasons, ANodeThatTakesNoJobsIsNamed) {
  protocol::PoolInfo pool;
  for (const char* name : {"n1", "n2"}) pool.add_nodes()->mutable_node()->set_name(name);
  const auto phrase = [&](Explanation why) {
    why.set_node("n2");
    return obstacle_phrase(why, pool);
  };
  EXPECT_EQ(phrase(blocked(Obstacle::NODE_AWAY, "n2", 0, 0)),
            "it needs a machine that is out of contact, such as n2");
  EXPECT_THAT(phrase(blocked(Obstacle::NODE_AWAY, "n2", 1, 0)), HasSubstr("since the pool was restored"));
  EXPECT_EQ(phrase(blocked(Obstacle::TROUBLE, "its disk is full", 0, 0)),
            "it needs a machine that is set aside, such as n2 (its disk is full)");
}

TEST(Reasons, SharesAreOfOneCard) {
  EXPECT_EQ(brief_reason(blocked(Obstacle::IN_USE, "GPUs", 0.5, 1.0 / 3), {}),
            "needs 0.5 of a GPU, 0.333 free on one card");
  EXPECT_EQ(brief_reason(blocked(Obstacle::IN_USE, "MemoryPerGPU", 8192, 8191), {}),
            "needs 8192M of GPU memory, 8191M free on one card");
}

}  // namespace
}  // namespace roost::client
