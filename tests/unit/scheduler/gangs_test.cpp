// Gangs in the scheduler: stories, and then random pools. ROOST_SEED=N replays a failure.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "scheduler/lab.h"

namespace roost::test {
namespace {

using namespace std::chrono_literals;
using protocol::Explanation;
using protocol::Obstacle;

std::string packed(int slots, int cpus, const std::string& more = "JobPrio = 0") {
  return fmt::format("JobUniverse = 11; MinHosts = {}; RequestCpus = {}; {}", slots, cpus, more);
}

std::string spread(int nodes, int cpus, const std::string& more = "JobPrio = 0") {
  return packed(nodes, cpus, "OnDistinctNodes = true; " + more);
}

std::string on(const std::string& node, int cpus, std::chrono::seconds limit) {
  return fmt::format(R"(Requirements = Machine == "{}"; RequestCpus = {}; AllowedJobDuration = {})", node,
                     cpus, limit.count());
}

std::vector<protocol::Node> alike_nodes(int count, int cpus) {
  std::vector<protocol::Node> nodes;
  for (int number = 1; number <= count; ++number) nodes.push_back(node("n" + std::to_string(number), cpus));
  return nodes;
}

std::string brief(const Explanation& why) {
  const Obstacle& obstacle = why.obstacle();
  std::string text =
      fmt::format("{}{} {} {}/{}", why.never() ? "never " : "", Obstacle::Kind_Name(obstacle.kind()),
                  obstacle.subject(), obstacle.available(), obstacle.wanted());
  for (const protocol::Attribute& edit : why.remedy())
    text += fmt::format(", {}={}", edit.name(), edit.expression());
  return text;
}

TEST(Gangs, ASpreadOneTakesDifferentNodesAndAPackedOneAsFewAsItCan) {
  Lab lab{{node("n1", 2), node("n2", 8), node("n3", 4), node("n4", 3)}};
  const auto slots = [lab](const std::string& ad) {
    Lab own = lab;
    return own.slot_of(own.submit({.ad = ad}));
  };
  EXPECT_EQ(slots(spread(3, 1)), "slot1@n1 slot1@n4 slot1@n3");
  EXPECT_EQ(slots(packed(2, 2)), "slot1@n3 slot1@n3");
  EXPECT_EQ(slots(packed(5, 2)), "slot1@n2 slot1@n2 slot1@n2 slot1@n2 slot1@n1");
  EXPECT_EQ(slots(packed(2, 1, R"(Rank = Machine == "n2")")), "slot1@n2 slot1@n2");
  EXPECT_EQ(slots(packed(3, 2, R"(Requirements = Machine != "n2")")), "slot1@n3 slot1@n3 slot1@n1");
  EXPECT_EQ(slots(packed(2, 1, "MaxJobsPerMachine = 1")), "slot1@n1 slot1@n4");
}

TEST(Gangs, StaticSlotsServeOneRankEach) {
  Lab lab{{in_slots(node("n1", 4), 2), in_slots(node("n2", 4), 2)}};
  const JobId first = lab.submit({.ad = packed(3, 1)}), second = lab.submit({.ad = packed(2, 1)});
  EXPECT_EQ(lab.slot_of(first), "slot1@n1 slot2@n1 slot1@n2");
  EXPECT_EQ(lab.account("ada").held(0).amount(), 6);
  lab.pass(2h);
  EXPECT_EQ(lab.minutes_waited(second), 60);
}

TEST(Gangs, RanksOnOneNodeGetCardsAndNamedUnitsOfTheirOwn) {
  protocol::Node machine = node("n1", 8, 2);
  protocol::Resource& dongles = *machine.add_resources() = resource("Dongles", 2);
  for (const char* id : {"a", "b"}) dongles.add_ids(id);
  *machine.mutable_slots(0) = ads::whole_slot(machine);
  Lab lab{{machine}};
  const Lab::Job& gang = lab.job(lab.submit({.ad = packed(2, 1, "RequestGPUs = 1; RequestDongles = 1")}));
  const auto units = [](const protocol::Run& run) {
    return ads::find_resource(run.booked(), "GPUs")->ids(0) +
           ads::find_resource(run.booked(), "Dongles")->ids(0);
  };
  EXPECT_EQ(units(gang.run.value()), "card0a");
  EXPECT_EQ(units(gang.mates.at(0)), "card1b");
}

TEST(Gangs, CapsAndQueueLimitsCountEveryRank) {
  protocol::Policy policy;
  (*policy.mutable_concurrency_limits())["matlab"] = 3;
  *(*policy.mutable_shares())["ben"].add_caps() = resource("Cpus", 5);
  policy.add_queues()->set_name("short");
  *policy.mutable_queues(0)->add_job_limits() = resource("Cpus", 6);
  Lab lab{alike_nodes(4, 8), policy};
  EXPECT_EQ(brief(lab.why(lab.submit({.user = "ben", .ad = spread(3, 2)}))), "never CAP  5/6, MinHosts=2");
  EXPECT_EQ(brief(lab.why(lab.submit({.ad = spread(2, 4, R"(BatchQueue = "short")")}))),
            "never QUEUE_LIMIT Cpus 6/8, RequestCpus=3");
  lab.submit({.count = 2, .ad = packed(2, 1, R"(ConcurrencyLimits = "matlab")")});
  EXPECT_EQ(lab.running().size(), 1);
}

TEST(Gangs, TwoThatEachNeedMostOfThePoolRunOneAfterTheOther) {
  Lab lab{alike_nodes(3, 2)};
  lab.submit({.user = "cy", .count = 3, .ad = "RequestCpus = 2"});
  const JobId first = lab.submit({.ad = spread(2, 2)}),
              second = lab.submit({.user = "ben", .ad = packed(4, 1)});
  lab.pass(3h);
  EXPECT_EQ(lab.minutes_waited(first), 60);
  EXPECT_EQ(lab.minutes_waited(second), 120);
}

TEST(Gangs, OneThatCanNeverFitSaysSoAndBlocksNothing) {
  Lab lab{alike_nodes(3, 2)};
  const JobId gang = lab.submit({.ad = spread(4, 1)});
  EXPECT_EQ(brief(lab.why(gang)), "never GANG nodes 3/4, MinHosts=3");
  EXPECT_EQ(brief(lab.why(lab.submit({.ad = packed(7, 1)}))), "never GANG slots 6/7, MinHosts=6");
  EXPECT_EQ(brief(lab.why(lab.submit({.ad = spread(2, 3)}))), "never TOO_LITTLE Cpus 2/3, RequestCpus=2");
  EXPECT_EQ(lab.reserved(), JobId{});
  lab.submit({.count = 6});
  EXPECT_EQ(lab.running().size(), 6);
}

TEST(Gangs, AStreamOfSmallJobsDoesNotStarveOneEvenThroughRestarts) {
  Lab lab{alike_nodes(4, 4)};
  for (int job = 0; job < 16; ++job) {
    lab.submit({.user = "ben", .ad = "AllowedJobDuration = 3600"});
    lab.pass(3min);
  }
  const JobId gang = lab.submit({.ad = spread(3, 4)});
  for (int round = 0; round < 40 && !lab.has_started(gang); ++round) {
    ASSERT_EQ(lab.reserved(), gang);
    lab.submit({.user = "new" + std::to_string(round), .count = 2, .ad = "AllowedJobDuration = 3600"});
    lab.restart();
    lab.pass(3min);
  }
  EXPECT_EQ(lab.minutes_waited(gang), 45) << "when the twelfth job ends";
}

TEST(Gangs, JobsThatCannotDelayOneBackfillOnItsNodes) {
  Lab lab{alike_nodes(2, 4)};
  lab.submit({.user = "ben", .ad = on("n1", 4, 2h), .runs_for = 2h});
  const JobId gang = lab.submit({.ad = spread(2, 3)});
  EXPECT_EQ(brief(lab.why(gang)), "GANG nodes 1/2, MinHosts=1");
  EXPECT_EQ(from_millis(lab.why(gang).expected_start()), lab.now() + 2h);
  EXPECT_EQ(lab.why(gang).holders(0).owner(), "ben");

  const auto try_on_n2 = [&](const std::string& ad) { return lab.submit({.user = "cy", .ad = ad}); };
  EXPECT_FALSE(lab.has_started(try_on_n2(on("n2", 2, 20h))));
  const JobId long_gang = try_on_n2(packed(2, 1, "AllowedJobDuration = 72000"));
  EXPECT_EQ(lab.why(long_gang).obstacle().kind(), Obstacle::RESERVED);
  EXPECT_TRUE(lab.has_started(try_on_n2(on("n2", 1, 20h)))) << "it leaves room";
  EXPECT_TRUE(lab.has_started(try_on_n2(packed(3, 1, "AllowedJobDuration = 3600")))) << "it is gone in time";
  lab.pass(3h);
  EXPECT_EQ(lab.minutes_waited(gang), 120);
}

TEST(Gangs, AFreeNodeIsLeftToOthersIfEnoughComeFreeTogether) {
  Lab lab{alike_nodes(3, 2)};
  lab.submit({.ad = spread(2, 2, "AllowedJobDuration = 3600")});
  const JobId next = lab.submit({.ad = spread(2, 2)});
  EXPECT_TRUE(lab.has_started(lab.submit({.user = "ben", .ad = on("n3", 2, 20h), .runs_for = 20h})));
  lab.pass(2h);
  EXPECT_EQ(lab.minutes_waited(next), 60);
}

TEST(Gangs, TheReservationMovesToANodeThatComesFreeEarly) {
  Lab lab{alike_nodes(3, 2)};
  lab.submit({.user = "ben", .ad = on("n1", 2, 2h), .runs_for = 2h});
  lab.submit({.user = "ben", .ad = on("n2", 2, 8h), .runs_for = 8h});
  lab.submit({.user = "ben", .ad = on("n3", 2, 9h), .runs_for = 1h});
  const JobId gang = lab.submit({.ad = spread(2, 2)});
  lab.submit({.user = "cy", .ad = on("n3", 2, 30h), .runs_for = 30h});
  lab.pass(9h);
  EXPECT_EQ(lab.minutes_waited(gang), 120);
}

TEST(Gangs, WhatOneHasGatheredIsKeptWhileItsOtherNodesReport) {
  const std::vector<protocol::Node> nodes = alike_nodes(2, 2);
  Lab lab{nodes};
  lab.submit({.user = "ben", .ad = on("n2", 2, 1h)});
  const JobId gang = lab.submit({.ad = spread(2, 2)});
  const JobId other = lab.submit({.user = "cy", .ad = "AllowedJobDuration = 72000"});
  Lab removed = lab;
  removed.reconfigure({nodes[0]}, {});
  EXPECT_TRUE(removed.has_started(other));

  lab.reconfigure({nodes[0]}, {}, {.resting_nodes = {nodes[1]}});
  lab.pass(15s);
  EXPECT_FALSE(lab.has_started(other));
  Lab still_away = lab;
  still_away.reconfigure({nodes[0]}, {}, {.resting_nodes = {nodes[1]}});
  still_away.pass(15s);
  EXPECT_TRUE(still_away.has_started(other));

  lab.reconfigure(nodes, {});
  lab.pass(1h);
  EXPECT_EQ(lab.minutes_waited(gang), 60);
}

TEST(Gangs, LearnedMemoryIsNeverMoreThanAllRanksCanHave) {
  Lab lab{{node("n1", 4, 0, 400)}};
  const JobId gang = lab.submit({.ad = packed(4, 1, "AutoMemory = true")});
  EXPECT_EQ(ads::amount_of(lab.job(gang).run.value().booked(), "Memory"), 100);
}

TEST(RestingNodes, AJobThatNeedsOneIsToldSoAndNotThatItWillNeverStart) {
  Obstacle away;
  away.set_kind(Obstacle::NODE_AWAY);
  away.set_subject("n2");
  Lab lab{{}};
  lab.reconfigure({node("n1", 2)}, {}, {.resting_nodes = {node("n2", 4)}, .hindrances = {{"n2", away}}});
  EXPECT_EQ(brief(lab.why(lab.submit({.ad = "RequestCpus = 4"}))), "NODE_AWAY n2 0/0, RequestCpus=2");
  EXPECT_EQ(brief(lab.why(lab.submit({.ad = spread(2, 1)}))), "NODE_AWAY n2 0/0, MinHosts=1");
  EXPECT_TRUE(lab.why(lab.submit({.ad = spread(3, 1)})).never());
}

TEST(FailedOnNodes, AJobKeepsAwayFromThemUntilNoneIsLeft) {
  Lab lab{{}};
  lab.reconfigure(alike_nodes(2, 2), {}, {.resting_nodes = {node("n3", 2)}});
  EXPECT_EQ(lab.node_of(lab.submit({.ad = R"(FailedOnNodes = "n1")"})), "n2");
  const auto has_node_left = [&](const std::string& ad) {
    const Lab::Job& job = lab.job(lab.submit({.ad = ad}));
    EXPECT_FALSE(job.run.has_value());
    return lab.scheduler().has_node_left_for(job.origin, job.ad, lab.now());
  };
  EXPECT_TRUE(has_node_left(R"(FailedOnNodes = "n2,n1")"));
  EXPECT_FALSE(has_node_left(R"(FailedOnNodes = "n2,n3,n1")"));
  EXPECT_FALSE(has_node_left(spread(3, 1, R"(FailedOnNodes = "n2")")));
}

Lab::Submission random_submission(Dice& dice) {
  std::string more = "JobPrio = 0";
  const auto perhaps = [&](int chances, const std::string& name, const std::vector<std::string>& values) {
    if (dice.one_in(chances)) more += fmt::format("; {} = {}", name, dice.pick(values));
  };
  perhaps(2, "RequestMemory", {"500", "2000", "4000"});
  perhaps(6, "RequestGPUs", {"1"});
  perhaps(5, "Requirements", {"HasTape", "Machine != \"n1\"", "Cpus >= 2"});
  perhaps(6, "Rank", {"Memory", "-Cpus"});
  perhaps(2, "AllowedJobDuration", {"7200", "10800", "90000"});
  perhaps(8, "ConcurrencyLimits", {"\"matlab\""});
  perhaps(8, "MaxJobsPerMachine", {"1", "2"});
  perhaps(10, "NiceUser", {"true"});
  const int cpus = dice.pick<int>({1, 1, 2, 4}), kind = dice.between(1, 3);
  return {dice.pick<std::string>({"ada", "ben", "cy"}), static_cast<std::uint32_t>(dice.between(1, 3)),
          kind == 1   ? spread(dice.between(2, 4), cpus, more)
          : kind == 2 ? packed(dice.between(2, 7), cpus, more)
                      : packed(1, cpus, more),
          dice.between(5, 120) * 1min};
}

/// Goes by the runs alone, and asks the scheduler nothing.
void expect_whole_gangs_within_their_slots(const Lab& lab) {
  std::map<std::string, std::int64_t> left;
  std::set<std::string> cards;
  for (const protocol::Node& machine : lab.nodes()) {
    for (const protocol::Slot& slot : machine.slots()) {
      for (const protocol::Resource& all : slot.resources())
        left[fmt::format("{} of slot{}@{}", all.name(), slot.id(), machine.name())] = all.amount();
    }
  }
  for (const JobId id : lab.running()) {
    const Lab::Job& job = lab.job(id);
    const ads::Gang gang = ads::gang_of(job.ad);
    ASSERT_EQ(job.mates.size() + 1, gang.size);
    std::set<std::string> nodes;
    auto runs = job.mates;
    *runs.Add() = job.run.value();
    for (const protocol::Run& run : runs) {
      EXPECT_TRUE(nodes.insert(run.node()).second || !gang.is_spread) << lab.slot_of(id);
      for (const protocol::Resource& booked : run.booked()) {
        const std::string what = booked.name() + " of " + ads::slot_name(run);
        EXPECT_GE(left.at(what) -= booked.amount(), 0) << what;
        for (const std::string& card : booked.ids()) EXPECT_TRUE(cards.insert(run.node() + card).second);
      }
    }
  }
}

TEST(Gangs, OnRandomPoolsNothingIsOverbookedAndEveryExplanationHolds) {
  int remedies = 0;
  for (const std::uint64_t seed : seeds(25)) {
    SCOPED_TRACE(fmt::format("ROOST_SEED={}", seed));
    Dice dice{seed};
    protocol::Policy policy = random_policy(dice);
    policy.set_cores_kept_per_gpu(0);  // With it, a job too large for an idle node may fit beside a GPU job.
    Lab lab{random_nodes(dice, dice.between(2, 5)), policy};
    for (int sets = dice.between(5, 20); sets > 0; --sets) {
      lab.submit(random_submission(dice));
      if (dice.one_in(2)) lab.pass(dice.between(1, 40) * 1min);
      if (dice.one_in(5)) lab.restart();
      expect_whole_gangs_within_their_slots(lab);
      // Explanations look at every slot afresh, and so show up a pass that has trusted an old finding.
      for (const JobId id : lab.waiting())
        ASSERT_TRUE(lab.scheduler().explain(id, false, lab.now())->has_obstacle()) << to_string(id);
    }

    Lab later = lab;
    later.pass(500h);
    for (const JobId id : lab.waiting()) {
      const Explanation why = lab.why(id);
      ASSERT_EQ(later.has_started(id), !why.never()) << to_string(id) << ' ' << brief(why);
      if (why.remedy().empty()) continue;
      ++remedies;
      Lab mended = lab;
      std::vector<std::pair<std::string, std::string>> edits;
      for (const protocol::Attribute& edit : why.remedy()) edits.emplace_back(edit.name(), edit.expression());
      mended.edit(id, edits);
      ASSERT_TRUE(mended.has_started(id)) << to_string(id) << ' ' << brief(why);
    }
  }
  EXPECT_GT(remedies, 0);
}

TEST(Gangs, WithTrueTimeLimitsTheReservedOneStartsNoLaterThanItWasFirstTold) {
  int reserved = 0;
  for (const std::uint64_t seed : seeds(25)) {
    SCOPED_TRACE(fmt::format("ROOST_SEED={}", seed));
    Dice dice{seed};
    protocol::Policy policy;
    policy.set_order(protocol::Policy::EASY);  // It takes no risks on likely times.
    Lab lab{random_nodes(dice, dice.between(2, 5)), policy};
    std::map<JobId, Time> told;
    for (int sets = 0; sets < 40; ++sets) {
      const int minutes = dice.between(5, 120), cpus = dice.between(1, 2);
      const std::string limit = fmt::format("AllowedJobDuration = {}", minutes * 60);
      lab.submit({.ad = dice.one_in(4) ? spread(2, cpus, limit)
                                       : packed(dice.pick<int>({1, 1, 1, 3, 6}), cpus, limit),
                  .runs_for = dice.between(1, minutes) * 1min});
      if (lab.reserved() != JobId{})
        told.try_emplace(lab.reserved(),
                         from_millis(lab.scheduler().remember(lab.now()).reservation().promised()));
      lab.pass(dice.between(0, 5) * 1min);
    }
    lab.pass(200h);
    for (const auto& [id, time] : told) {
      EXPECT_LE(lab.job(id).run.value().started_at(), to_millis(time)) << to_string(id);
      reserved += lab.job(id).mates.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(reserved, 0);
}

}  // namespace
}  // namespace roost::test
