#include <gmock/gmock.h>

#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::Obstacle;
using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;
using testing::SizeIs;

/// An old card of 8 GiB, and a new one of 24.
protocol::Node with_mixed_cards() {
  protocol::Node node = test::node("n1", 16, 2);
  node.set_gpu_idle_ms(Duration{15min}.count());
  for (const auto& [id, mib, capability] : {std::tuple{"card0", 8192, 6.1}, {"card1", 24576, 8.6}}) {
    protocol::Card& card = *node.add_cards();
    card.set_id(id);
    card.set_uuid(id);
    card.set_memory_mib(mib);
    card.set_capability(capability);
  }
  return node;
}

class Gpus : public testing::Test {
 protected:
  Gpus() {
    seen.set_covers_ms(1000);
    for (const char* id : {"card0", "card1"}) seen.add_cards()->set_card(id);
    look();
  }

  void look(Duration later = 1s) {
    pool.pass(later);
    pool.sight("n1", seen);
  }

  JobId submit(SimulatedPool::Lines lines, std::uint32_t count = 1) {
    return {pool.submit(count, std::move(lines)), 0};
  }

  std::vector<std::string> cards_of(JobId job) {
    const protocol::Run run = pool.record(job).run();
    const protocol::Resource* booked = ads::find_resource(run.booked(), "GPUs");
    if (booked == nullptr) return {};
    return {booked->ids().begin(), booked->ids().end()};
  }

  protocol::CardHold& put(JobId job, const std::string& card, std::int64_t mib, double load) {
    protocol::RunOnCards& run = *seen.add_runs();
    run.set_run(pool.record(job).run().state().run());
    protocol::CardHold& hold = *run.add_cards();
    hold.set_card(card);
    hold.set_memory_mib(mib);
    hold.set_load(load);
    return hold;
  }

  void take_by_hand(int card, std::int64_t mib) {
    seen.mutable_cards(card)->set_is_taken(true);
    seen.mutable_cards(card)->set_outside_mib(mib);
    protocol::Outsider& outsider = *seen.add_outsiders();
    outsider.set_user("ben");
    outsider.set_program("python");
    outsider.add_arguments("--secret");
    outsider.add_cards()->set_card(seen.cards(card).card());
    look();
  }

  SimulatedPool pool{{with_mixed_cards()}, {}};
  protocol::Sighting seen;
};

TEST_F(Gpus, AJobGetsACardThatIsAsItRequires) {
  const JobId picky = submit({{"request_gpus", "1"}, {"gpus_minimum_capability", "8.0"}}, 2);
  EXPECT_THAT(cards_of(picky), ElementsAre("card1"));
  EXPECT_EQ(pool.why({picky.set, 1}).obstacle().kind(), Obstacle::IN_USE);
  EXPECT_THAT(cards_of(submit({{"request_gpus", "1"}, {"require_gpus", "GlobalMemoryMb < 10000"}})),
              ElementsAre("card0"));
}

TEST_F(Gpus, ADemandThatTooFewCardsMeetIsNamed) {
  const protocol::Explanation two = pool.why(submit({{"request_gpus", "2"}, {"gpus_minimum_memory", "16G"}}));
  EXPECT_TRUE(two.never());
  EXPECT_EQ(two.obstacle().kind(), Obstacle::UNFIT_CARDS);
  EXPECT_EQ(two.obstacle().subject(), "GlobalMemoryMb >= GPUsMinMemory");
  EXPECT_EQ(two.obstacle().available(), 1);
  EXPECT_EQ(pool.why(submit({{"request_gpu_memory", "30G"}})).obstacle().subject(),
            "GlobalMemoryMb >= 30720");
}

TEST_F(Gpus, SharesFillOneCardBeforeTheNextAlsoAcrossARestart) {
  const JobId halves = submit({{"request_gpus", "0.5"}}, 3);
  EXPECT_THAT(cards_of({halves.set, 1}), ElementsAre("card0"));
  EXPECT_THAT(cards_of({halves.set, 2}), ElementsAre("card1"));
  pool.crash();
  look();
  const JobId by_memory = submit({{"request_gpu_memory", "4G"}}, 4);
  EXPECT_THAT(pool.running(), SizeIs(6));
  const Obstacle full = pool.why({by_memory.set, 3}).obstacle();
  EXPECT_EQ(full.subject(), "MemoryPerGPU");
  EXPECT_EQ(full.wanted(), 4096);
  EXPECT_EQ(full.available(), 0);
}

TEST_F(Gpus, AStreamOfSharesDoesNotStarveAJobThatWantsWholeCards) {
  const JobId first = submit({{"request_gpus", "0.5"}, {"allowed_job_duration", "60"}}, 3);
  const JobId whole = submit({{"request_gpus", "2"}});
  submit({{"request_gpus", "0.5"}, {"allowed_job_duration", "600"}}, 10);
  for (std::uint32_t proc = 0; proc < 3; ++proc) pool.exit({first.set, proc}, 0);
  look();
  EXPECT_THAT(pool.running(), ElementsAre(whole));
}

TEST(Slices, GoToAJobThatWantsSeveralCardsOnlyForWantOfWholeOnes) {
  protocol::Node node = test::node("n1", 8, 4);
  for (const char* uuid : {"MIG-0", "MIG-1", "GPU-2", "GPU-3"}) {
    protocol::Card& card = *node.add_cards();
    card.set_id(std::string{"card"} + uuid[4]);
    card.set_uuid(uuid);
  }
  SimulatedPool pool{{node}, {}};
  pool.sight("n1", {});
  const SetId pairs = pool.submit(2, {{"request_gpus", "2"}});
  EXPECT_THAT(pool.running(), SizeIs(1));
  const protocol::Run run = pool.record({pairs, 0}).run();
  EXPECT_THAT(ads::find_resource(run.booked(), "GPUs")->ids(), ElementsAre("card2", "card3"));
}

TEST(DeclaredGpus, AreBookedByFractionAndWholeForAnAmountOfMemory) {
  SimulatedPool pool;
  pool.submit(1, {{"request_gpu_memory", "1G"}});
  const SetId halves = pool.submit(3, {{"request_gpus", "0.5"}, {"gpus_minimum_capability", "7.0"}});
  EXPECT_THAT(pool.running(), SizeIs(3));
  pool.exit({halves, 0}, 0);
  EXPECT_EQ(pool.phase({halves, 2}), protocol::RUNNING);
}

TEST(DeclaredGpus, ACapCountsAShareAsItsFraction) {
  protocol::Policy policy;
  *policy.mutable_default_share()->add_caps() = test::resource("GPUs", 1);
  SimulatedPool pool{{test::node("n1", 16, 2)}, policy};
  pool.submit(8, {{"request_gpus", "0.25"}});
  EXPECT_THAT(pool.running(), SizeIs(4));
}

TEST_F(Gpus, TheJobThatPassesItsShareIsStoppedAndNotItsNeighbour) {
  const JobId modest = submit({{"request_gpu_memory", "4G"}}, 2), greedy{modest.set, 1};
  put(modest, "card0", 4096, 0.5);
  put(greedy, "card0", 4097, 0.5);
  look();
  EXPECT_EQ(pool.phase(modest), protocol::RUNNING);
  EXPECT_EQ(pool.phase(greedy), protocol::HELD);
  EXPECT_THAT(pool.record(greedy).hold().reason(),
              EndsWith("4096 MiB, and it used 4097 MiB. Try request_gpu_memory = 5121M"));
}

TEST_F(Gpus, ACardIsHandedOnOnlyWhenALaterLookFindsItLeft) {
  const JobId first = submit({{"request_gpus", "2"}}, 2), second{first.set, 1};
  pool.pass(1s);
  pool.exit(first, 0);
  EXPECT_EQ(pool.why(second).obstacle().kind(), Obstacle::BEING_LEFT);
  seen.mutable_cards(1)->set_is_being_left(true);
  look();
  EXPECT_THAT(pool.running(), IsEmpty());
  seen.mutable_cards(1)->clear_is_being_left();
  look();
  EXPECT_THAT(pool.running(), ElementsAre(second));
}

TEST_F(Gpus, Story1fACardThatIsUsedByHandGoesToNoJobButItsRestIsShared) {
  take_by_hand(1, 16384);
  const JobId whole = submit({{"request_gpus", "1"}}, 2);
  EXPECT_THAT(cards_of(whole), ElementsAre("card0"));
  EXPECT_THAT(pool.running(), SizeIs(1));
  pool.act(protocol::Act::CANCEL, {whole.set, 1});

  const JobId shares = submit({{"request_gpu_memory", "6G"}}, 2);
  EXPECT_THAT(cards_of(shares), ElementsAre("card1"));
  const protocol::Explanation why = pool.why({shares.set, 1});
  EXPECT_EQ(why.obstacle().kind(), Obstacle::OUTSIDE_USE);
  EXPECT_EQ(why.obstacle().available(), 2048);
  ASSERT_THAT(why.outsiders(), SizeIs(1));
  EXPECT_EQ(why.outsiders(0).program(), "python");
  EXPECT_THAT(why.outsiders(0).arguments(), IsEmpty());
}

TEST_F(Gpus, AnOutsiderWhoWouldKeepAJobOutAnywayIsNamedBeforeOtherJobs) {
  take_by_hand(1, 16384);
  submit({{"request_gpus", "1"}});
  EXPECT_EQ(pool.why(submit({{"request_gpus", "2"}})).outsiders().at(0).program(), "python");
}

TEST(BrokenDriver, IsTheReasonOnANodeWhoseCardsHaveNeverBeenSeen) {
  SimulatedPool pool{{test::node("n1", 4)}, {}};
  protocol::Sighting sighting;
  sighting.set_gpu_trouble("the driver is not loaded");
  pool.sight("n1", sighting);
  const protocol::Explanation why = pool.why({pool.submit(1, {{"request_gpus", "1"}}), 0});
  EXPECT_EQ(why.obstacle().subject(), "the driver is not loaded");
  EXPECT_FALSE(why.never());
}

TEST_F(Gpus, TroublePausesOnlyGpuStartsAndPassesUnaided) {
  const JobId running = submit({{"request_gpus", "1"}});
  seen.set_gpu_trouble("the driver is gone");
  look(1h);
  const JobId waiting = submit({{"request_gpus", "1"}}), plain = submit({{"request_cpus", "15"}});
  EXPECT_THAT(pool.running(), ElementsAre(running, plain));
  EXPECT_EQ(pool.why(waiting).obstacle().subject(), "the driver is gone");
  EXPECT_EQ(pool.events(running), "000 001");
  pool.exit(plain, 0);
  seen.clear_gpu_trouble();
  look();
  EXPECT_THAT(pool.running(), ElementsAre(running, waiting));
}

TEST_F(Gpus, TimeAndPeakAreRecordedAndAnIdleCardIsToldOnceForEachSpell) {
  const JobId job = submit({{"request_gpus", "1"}});
  protocol::CardHold& hold = put(job, "card0", 3000, 0.5);
  look();
  pool.use(job, {});
  look();
  hold.set_load(0);
  hold.set_memory_mib(100);
  look(14min);
  EXPECT_FALSE(pool.record(job).run().gpus().is_idle());
  look(1min);
  look(1min);
  EXPECT_TRUE(pool.record(job).run().gpus().is_idle());
  hold.set_load(1);
  look();
  EXPECT_FALSE(pool.record(job).run().gpus().is_idle());

  pool.exit(job, 0);
  EXPECT_EQ(pool.events(job), "000 001 008 006 005");
  EXPECT_EQ(pool.record(job).total_usage().gpu_ms(), 2000);
  EXPECT_EQ(pool.record(job).total_usage().peak_gpu_memory_mib(), 3000);
}

TEST_F(Gpus, UseOfACardThatWasNotBookedIsReportedOnceAndKeepsOthersOffIt) {
  const JobId job = submit({});
  put(job, "card1", 500, 1);
  look();
  look();
  EXPECT_EQ(pool.record(job).run().gpus().wrong_card(), "card1");
  EXPECT_EQ(pool.events(job), "000 001 008");
  EXPECT_EQ(pool.why(submit({{"request_gpus", "2"}})).outsiders().at(0).program(), "job 1.0");
}

TEST_F(Gpus, UnderRandomWorkAndCrashesNoCardOrMemoryIsOverbookedAndAllJobsFinish) {
  const auto check = [&] {
    std::map<std::string, double> parts;
    std::int64_t memory = 0;
    for (const JobId job : pool.running()) {
      const protocol::Run run = pool.record(job).run();
      memory += ads::amount_of(run.booked(), "Memory");
      const std::vector<std::string> cards = cards_of(job);
      for (int at = 0; at < std::ssize(cards); ++at) {
        const double size = cards[at] == "card0" ? 8192 : 24576;
        parts[cards[at]] +=
            run.gpus().shares_mib().empty() ? 1 : static_cast<double>(run.gpus().shares_mib(at)) / size;
      }
    }
    ASSERT_LE(memory, 8192);
    for (const auto& [card, part] : parts) ASSERT_LE(part, 1.001) << card;
  };
  const std::vector<SimulatedPool::Lines> wishes{{},
                                                 {{"request_gpus", "1"}},
                                                 {{"request_gpus", "2"}},
                                                 {{"request_gpus", "0.3"}},
                                                 {{"request_gpu_memory", "10G"}},
                                                 {{"request_gpus", "2"}, {"request_gpu_memory", "3G"}}};
  for (const std::uint64_t seed : test::seeds(2)) {
    SCOPED_TRACE(seed);
    test::Dice dice{seed};
    std::vector<JobId> jobs;
    for (int step = 0; step < 80 || !pool.running().empty(); ++step) {
      if (step < 80 && dice.one_in(3)) {
        SimulatedPool::Lines lines = dice.pick(wishes);
        lines.push_back({"request_memory", dice.one_in(3) ? "700" : "auto"});
        jobs.push_back(submit(lines));
      }
      if (dice.one_in(15)) pool.crash();
      seen.mutable_cards(1)->set_is_taken(step < 70 && dice.one_in(4));
      if (const std::vector<JobId> running = pool.running(); !running.empty()) {
        const JobId job = dice.pick(running);
        launch::Usage usage;
        usage.set_peak_memory_kib(std::int64_t{dice.between(100, 100 + step * 20 % 2500)} * 1024);
        pool.use(job, usage);
        if (pool.record(job).run().has_stop_order()) {
          pool.interrupt(job, launch::RunState::ORDERED);
        } else if (dice.one_in(3)) {
          pool.exit(job, 0);
        }
      }
      look(20s);
      ASSERT_NO_FATAL_FAILURE(check());
    }
    for (const JobId job : jobs) EXPECT_EQ(pool.phase(job), protocol::SUCCEEDED) << to_string(job);
  }
}

}  // namespace
}  // namespace roost::controller
