// Holds explanations to the placement, on random pools and queues. ROOST_SEED=N replays a failure.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "scheduler/lab.h"
#include "text/strings.h"

namespace roost::test {
namespace {

using namespace std::chrono_literals;
using protocol::Explanation;
using protocol::Obstacle;

Lab::Submission random_submission(Dice& dice, Time now) {
  std::string ad = fmt::format("RequestCpus = {}", dice.pick<int>({1, 1, 1, 2, 2, 3, 4, 8}));
  const auto perhaps = [&](int chances, const std::string& name, const std::vector<std::string>& values) {
    if (dice.one_in(chances)) ad += fmt::format("; {} = {}", name, dice.pick(values));
  };
  perhaps(2, "RequestMemory", {"500", "2000", "4000", "7000"});
  perhaps(4, "RequestGPUs", {"1", "1", "2"});
  perhaps(40, "RequestDisk", {"\"much\""});
  perhaps(4, "Requirements", {"HasTape", "TotalCpus >= 4 && HasTape", "Machine != \"n1\"", "Cpus >= 2"});
  perhaps(6, "Rank", {"Memory", "-Cpus"});
  perhaps(2, "AllowedJobDuration", {"7200", "10800", "90000"});
  perhaps(5, "ConcurrencyLimits", {"\"matlab\"", "\"matlab:2\""});
  perhaps(8, "JobMaterializeLimit", {"1", "2"});
  perhaps(6, "MaxJobsPerMachine", {"1", "2"});
  perhaps(6, "BatchQueue", {"\"short\"", "\"short\"", "\"short\"", "\"shrot\""});
  perhaps(6, "NiceUser", {"true"});
  perhaps(5, "JobPrio", {"-1", "5"});
  perhaps(15, "DeferralTime", {std::to_string(to_seconds(now + 3h))});
  perhaps(20, "JobUniverse", {"12"});
  return {dice.pick<std::string>({"ada", "ben", "cy"}), static_cast<std::uint32_t>(dice.between(1, 4)), ad,
          dice.between(5, 120) * 1min};
}

Lab random_lab(Dice& dice) {
  std::vector<protocol::Node> nodes = random_nodes(dice, dice.between(1, 3));
  if (dice.one_in(4)) nodes.back() = with(nodes.back(), "Start", "TARGET.Owner != \"cy\"");
  Lab lab{nodes, random_policy(dice)};
  for (int sets = dice.between(3, 12); sets > 0; --sets) {
    lab.submit(random_submission(dice, lab.now()));
    if (dice.one_in(3)) lab.pass(dice.between(1, 60) * 1min);
  }
  return lab;
}

std::string describe(const Lab& lab, JobId id) {
  std::string text = fmt::format("{} of {}:", to_string(id), lab.job(id).origin.owner);
  for (const auto& [name, expr] : lab.job(id).ad.attributes())
    text += fmt::format(" {}={}", name, unparse(expr));
  return text;
}

std::string describe(const Explanation& why) {
  const Obstacle& obstacle = why.obstacle();
  std::string text =
      fmt::format("{} '{}{}' wants {} has {} on '{}', rival {}.{}, held by",
                  Obstacle::Kind_Name(obstacle.kind()), obstacle.subject(), obstacle.cap().name(),
                  obstacle.wanted(), obstacle.available(), why.node(), why.rival().set(), why.rival().proc());
  for (const auto& holder : why.holders())
    text += fmt::format(" {}.{} ({})", holder.set(), holder.proc(), holder.amount());
  return text;
}

void end_first_holder(Lab& lab, const Explanation& why) {
  ASSERT_FALSE(why.holders().empty());
  const JobId holder{why.holders(0).set(), why.holders(0).proc()};
  ASSERT_THAT(lab.running(), testing::Contains(holder));
  ASSERT_EQ(lab.job(holder).origin.owner, why.holders(0).owner());
  ASSERT_TRUE(why.node().empty() || lab.node_of(holder) == why.node());
  lab.cancel({holder});
}

void cancel_rival(Lab& lab, JobId id, const Explanation& why) {
  const JobId rival{why.rival().set(), why.rival().proc()};
  ASSERT_NE(rival, id);
  ASSERT_FALSE(why.has_reservation()) << "nobody comes before the job that has the reservation";
  ASSERT_THAT(lab.waiting(), testing::Contains(rival));
  lab.cancel({rival});
}

void drop_clause(Lab& lab, JobId id, const std::string& blamed) {
  std::vector<std::string> kept{"true"};
  for (const classad::Expr& clause : classad::conjuncts(*lab.job(id).ad.find("Requirements"))) {
    if (unparse(clause, classad::Syntax::old) != blamed) kept.push_back(unparse(clause));
  }
  lab.edit(id, {{"Requirements", text::join(kept, " && ")}});
}

/// Takes away what the explanation blames, and nothing that it does not name.
void remove_obstacle(Lab& lab, JobId id, const Explanation& why) {
  const Obstacle& obstacle = why.obstacle();
  std::vector<protocol::Node> nodes = lab.nodes();
  protocol::Policy policy = lab.policy();
  switch (obstacle.kind()) {
    case Obstacle::RESERVED: return cancel_rival(lab, id, why);
    case Obstacle::IN_USE:
    case Obstacle::JOBS_PER_MACHINE: return end_first_holder(lab, why);
    case Obstacle::REQUIREMENTS: return drop_clause(lab, id, obstacle.subject());
    case Obstacle::NO_SUCH_QUEUE: return lab.edit(id, {{"BatchQueue", "undefined"}});
    case Obstacle::DEFERRED: return lab.edit(id, {{"DeferralTime", "0"}});
    case Obstacle::TOO_LITTLE:
    case Obstacle::NO_AMOUNT:
    case Obstacle::QUEUE_LIMIT:
      return lab.edit(id, {{"Request" + obstacle.subject(), std::to_string(obstacle.available())}});
    case Obstacle::WANTED_BY_OTHERS: {
      std::vector<JobId> others = lab.waiting();
      std::erase_if(others, [&](JobId other) { return lab.job(other).ad.find("NiceUser") != nullptr; });
      return lab.cancel(others);
    }
    case Obstacle::CAP:
      if (why.has_rival()) return cancel_rival(lab, id, why);
      if (obstacle.wanted() <= obstacle.cap().limit()) return end_first_holder(lab, why);
      if (obstacle.cap().kind() == protocol::Cap::USER) policy.clear_shares();
      if (obstacle.cap().kind() == protocol::Cap::CONCURRENCY) policy.clear_concurrency_limits();
      break;
    case Obstacle::KEPT_FOR_GPUS: policy.set_cores_kept_per_gpu(0); break;
    case Obstacle::OUTSIDE_QUEUE: policy.mutable_queues(0)->add_nodes(why.node()); break;
    case Obstacle::START: {
      protocol::Node& node = *std::ranges::find(nodes, why.node(), &protocol::Node::name);
      node = with(node, "Start", "true");
      break;
    }
    default: FAIL() << "no obstacle is named";
  }
  lab.reconfigure(nodes, policy);
}

/// Calls `check` with a lab of its own for a few waiting jobs of each random pool.
template <typename Check>
void for_waiting_jobs(std::size_t usual_seeds, const Check& check) {
  for (const std::uint64_t seed : seeds(usual_seeds)) {
    Dice dice{seed};
    const Lab lab = random_lab(dice);
    for (int tried = 0; tried < 4 && !lab.waiting().empty(); ++tried) {
      const JobId id = dice.pick(lab.waiting());
      SCOPED_TRACE(fmt::format("ROOST_SEED={}, job {}", seed, describe(lab, id)));
      check(lab, id);
      if (testing::Test::HasFailure()) return;
    }
  }
}

TEST(Explanation, WithTheObstacleRemovedTheJobStartsOrTheNextOneIsNamed) {
  for_waiting_jobs(20, [](Lab lab, JobId id) {
    std::string story, last;
    for (int step = 0; !lab.has_started(id) && !testing::Test::HasFailure(); ++step) {
      const Explanation why = lab.why(id);
      SCOPED_TRACE(story += '\n' + describe(why));
      ASSERT_NE(std::exchange(last, describe(why)), describe(why));
      ASSERT_LT(step, 100);
      remove_obstacle(lab, id, why);
    }
  });
}

TEST(Explanation, EveryJobThatWaitsHasAnObstacleAndTheBriefOneIsTheSame) {
  for_waiting_jobs(20, [](const Lab& lab, JobId id) {
    for (const JobId other : lab.waiting()) {
      ASSERT_NE(lab.scheduler().explain(other, false, lab.now())->obstacle().kind(), Obstacle::NONE)
          << describe(lab, other);
    }
    EXPECT_EQ(lab.scheduler().explain(id, false, lab.now())->obstacle().SerializeAsString(),
              lab.why(id).obstacle().SerializeAsString());
  });
}

TEST(Explanation, AJobStartsByItselfUnlessItIsToldThatItNeverWill) {
  for_waiting_jobs(40, [](Lab lab, JobId id) {
    const Explanation why = lab.why(id);
    // Where cores are kept for free GPUs, a job that is too large for an idle node may fit beside a GPU job.
    const bool may_be_lucky =
        lab.policy().cores_kept_per_gpu() > 0 && lab.job(id).ad.find("RequestGPUs") == nullptr;
    if (why.never() && may_be_lucky) return;
    lab.pass(200h);
    EXPECT_EQ(lab.has_started(id), !why.never()) << describe(why);
    EXPECT_EQ(why.expected_start() == 0, why.never()) << describe(why);
  });
}

TEST(Explanation, TheRemedyStartsTheJobInTheNextPass) {
  int remedies = 0;
  for_waiting_jobs(40, [&](Lab lab, JobId id) {
    const Explanation why = lab.why(id);
    std::vector<std::pair<std::string, std::string>> edits;
    for (const protocol::Attribute& edit : why.remedy()) edits.emplace_back(edit.name(), edit.expression());
    if (edits.empty()) return;
    ++remedies;
    lab.edit(id, edits);
    EXPECT_TRUE(lab.has_started(id)) << describe(why) << "\nafter " << testing::PrintToString(edits) << "\n"
                                     << describe(lab.why(id));
  });
  EXPECT_GT(remedies, 0);
}

TEST(Explanation, ItNamesWhatIsShortWhoHasItAndWhenThatEnds) {
  Lab lab{{node("n1", 8, 0, 8000), node("n2", 8, 0, 2000)}};
  lab.submit({.user = "ben", .ad = "RequestMemory = 5000; AllowedJobDuration = 3600"});
  const Explanation why = lab.why(lab.submit({.ad = "RequestMemory = 4000"}));
  EXPECT_EQ(describe(why), "IN_USE 'Memory' wants 4000 has 3000 on 'n1', rival 0.0, held by 1.0 (5000)");
  EXPECT_EQ(from_millis(why.expected_start()), lab.now() + 1h);
  ASSERT_EQ(why.tallies_size(), 2);
  EXPECT_EQ(why.tallies(1).obstacle().kind(), Obstacle::TOO_LITTLE);
  ASSERT_EQ(why.remedy_size(), 1);
  EXPECT_EQ(why.remedy(0).name() + " = " + why.remedy(0).expression(), "RequestMemory = 3000");
}

TEST(Explanation, ItNamesTheClauseThatFailsOrTheResourceThatNoNodeHas) {
  Lab lab{{node("n1", 8)}};
  const auto obstacle = [&](const std::string& ad) { return lab.why(lab.submit({.ad = ad})).obstacle(); };
  EXPECT_EQ(obstacle("Requirements = Cpus > 1 && HasTape").subject(), "HasTape");
  EXPECT_EQ(obstacle("RequestFpga = 1; Requirements = TARGET.Fpga >= RequestFpga").subject(), "Fpga");
  EXPECT_EQ(obstacle("RequestCpus = -1").kind(), Obstacle::NO_AMOUNT);
}

}  // namespace
}  // namespace roost::test
