#include "watch/watcher.h"

#include <unistd.h>

#include <gmock/gmock.h>

#include "temporary_folder.h"
#include "watch/nvml.h"

namespace roost::watch {
namespace {

using namespace std::chrono_literals;
using protocol::Outsider;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Property;

constexpr pid_t shell = 50, keeper = 60, supervisor = 61, job = 62, stranger = 100;
constexpr std::uint64_t run = 7;
constexpr Duration epoch = 1000h;

/// A made-up /proc, with a made-up clock.
class Machine : public testing::Test {
 protected:
  struct Made {
    pid_t parent = shell;
    double cores = 0;
    std::int64_t memory_mib = 1;
    std::string name = "a (b) c";
    std::int64_t flags = 0;
    Duration start{}, cpu{}, children_cpu{};
  };

  Machine() {
    start(shell, {.parent = 0});
    start(keeper, {.parent = 0});
    start(supervisor, {.parent = keeper});
    start(job, {.parent = supervisor, .cores = 4, .memory_mib = 4000});
  }

  void start(pid_t pid, Made made) {
    made.start = now;
    processes[pid] = std::move(made);
  }

  void end(pid_t pid) {
    const Made ended = processes.extract(pid).mapped();
    processes[ended.parent].children_cpu += ended.cpu + ended.children_cpu;
    std::filesystem::remove_all(proc / std::to_string(pid));
  }

  void pass(Duration time) {
    now += time;
    for (auto& [pid, made] : processes) made.cpu += std::chrono::round<Duration>(time * made.cores);
    const auto ticks = [](Duration span) { return span.count() * ::sysconf(_SC_CLK_TCK) / 1000; };
    std::int64_t sum_mib = 0;
    for (const auto& [pid, made] : processes) {
      sum_mib += made.memory_mib;
      proc.write(fmt::format("{}/stat", pid),
                 fmt::format("{} ({}) {} {} 0 0 0 -1 {} 0 0 0 0 {} 0 {} 0 20 0 {} 0 {} 0 {} 0\n", pid,
                             made.name, made.cores > 0 ? 'R' : 'S', made.parent, made.flags, ticks(made.cpu),
                             ticks(made.children_cpu), made.cores > 1 ? 8 : 1, ticks(made.start),
                             made.memory_mib * 256));
      proc.write(
          fmt::format("{}/status", pid),
          fmt::format("Name:\tx\nUid:\t0\t0\nVmRSS:\t99999999 kB\nRssAnon:\t{0} kB\nRssShmem:\t{0} kB\n",
                      made.memory_mib * 512));
    }
    proc.write("meminfo", fmt::format("\nAnonPages: {} kB\nShmem: 0 kB\n", (sum_mib - shared_mib) * 1024));
  }

  TemporaryFolder proc;
  std::map<pid_t, Made> processes;
  std::int64_t shared_mib = 0;
  Duration now = 1h;
  Forebears forebears{{keeper, 0}, {supervisor, run}};
};

class Counting : public Machine {
 protected:
  /// Returns the most cores that were counted.
  double watch(Duration time, Duration pace = 2s) {
    double most = 0;
    for (const Duration until = now + time; now < until;) {
      pass(pace);
      census.count(table, forebears, now, 20s);
      most = std::max(most, cores());
    }
    return most;
  }
  double cores() const { return census.sustained().cores; }
  std::int64_t memory_mib() const { return census.sustained().memory_kib >> 10; }
  const Streak& streak(pid_t pid) const { return census.entries().at(pid).on_core; }

  ProcessTable table{proc.path()};
  Census census;
};

TEST_F(Counting, JobsAndKernelThreadsAreNotOutsiders) {
  start(2, {.parent = 0, .cores = 1, .flags = 0x200000});
  start(63, {.parent = job, .cores = 1});
  EXPECT_EQ(watch(1min), 0);
  EXPECT_EQ(memory_mib(), 1);
}

TEST_F(Counting, AJobWhoseKeeperHasDiedIsStillOurs) {
  processes[supervisor].parent = shell;
  EXPECT_EQ(watch(1min), 0);
}

TEST_F(Counting, ABurstChangesNothing) {
  watch(30s);
  start(stranger, {.cores = 8, .memory_mib = 9000});
  EXPECT_EQ(watch(16s), 0);
  EXPECT_EQ(memory_mib(), 1);
  end(stranger);
  EXPECT_EQ(watch(1min), 0);
}

TEST_F(Counting, SustainedUseCountsAndItsEndCountsAtOnce) {
  watch(30s);
  start(stranger, {.cores = 3, .memory_mib = 9000});
  watch(20s);
  EXPECT_DOUBLE_EQ(cores(), 3);
  EXPECT_EQ(memory_mib(), 9001);
  end(stranger);
  EXPECT_EQ(watch(2s), 0);
  EXPECT_EQ(memory_mib(), 1);
}

TEST_F(Counting, TheEndOfUseIsNoticedBetweenCountsThatAreFarApart) {
  start(stranger, {.cores = 1});
  watch(1min, 10s);
  EXPECT_DOUBLE_EQ(cores(), 1);
  pass(9s);
  EXPECT_FALSE(census.is_outdated(table));
  end(stranger);
  EXPECT_TRUE(census.is_outdated(table));
  EXPECT_EQ(watch(1s, 1s), 0);
  EXPECT_FALSE(census.is_outdated(table));
}

TEST_F(Counting, ShortLivedChildrenCountOnceWhetherSeenOrNot) {
  constexpr pid_t make = stranger;
  start(make, {});
  watch(30s);
  for (pid_t compiler = make + 1; compiler < make + 30; ++compiler) {
    start(compiler, {.parent = make, .cores = 2});
    if (compiler % 2 == 0) watch(1s, 1s);
    pass(1s);
    end(compiler);
  }
  watch(10ms, 10ms);
  EXPECT_NEAR(cores(), 2, 0.1);
  EXPECT_LT(census.entries().at(make).cores, 2.1);
}

TEST_F(Counting, AtFirstSightAProcessIsJudgedByItsLife) {
  const Duration began = now;
  start(stranger, {.cores = 2});
  pass(1h);
  start(stranger + 1, {.cores = 5});
  watch(2s);
  EXPECT_DOUBLE_EQ(cores(), 2);
  EXPECT_EQ(streak(stranger).since(), began);
}

TEST_F(Counting, ABurstBetweenTwoRareLooksChangesNothing) {
  watch(2min, 2min);
  start(stranger, {.cores = 12});
  pass(15s);
  end(stranger);
  EXPECT_EQ(watch(100s, 100s), 0);
  EXPECT_FALSE(streak(shell));
}

TEST_F(Counting, APauseKeepsTheStreakAndALongRestEndsIt) {
  watch(2s);
  const Duration began = now;
  start(stranger, {.cores = 1});
  watch(1min);
  processes[stranger].cores = 0;
  watch(10s);
  EXPECT_EQ(streak(stranger).since(), began);
  EXPECT_FALSE(streak(stranger).has_lasted(61s));
  watch(12s);
  EXPECT_FALSE(streak(stranger));
}

TEST_F(Counting, FrequentBurstsAreNoStreak) {
  start(stranger, {});
  for (int round = 0; round < 10; ++round) {
    processes[stranger].cores = 0;
    watch(8s);
    processes[stranger].cores = 1;
    watch(2s);
  }
  EXPECT_FALSE(streak(stranger).has_lasted(4s));
}

TEST_F(Counting, APidThatIsUsedAgainIsAnotherProcess) {
  start(stranger, {.cores = 1});
  watch(1min);
  end(stranger);
  start(stranger, {});
  EXPECT_EQ(watch(2s), 0);
  EXPECT_FALSE(streak(stranger));
}

TEST_F(Counting, MemoryThatForksShareCountsOnce) {
  for (pid_t pid = stranger; pid < stranger + 10; ++pid) start(pid, {.memory_mib = 5000});
  shared_mib = 45'000;
  watch(30s);
  EXPECT_EQ(memory_mib(), 5001);
}

class Looking : public Machine {
 protected:
  Looking() {
    order.set_grace_ms(Duration{10min}.count());
    (*order.mutable_card_ids())["GPU-a"] = "first";
    (*order.mutable_runs())[supervisor] = run;
    card.set_uuid("GPU-a");
    card.set_memory_mib(24'000);
  }

  void put(pid_t pid, std::optional<std::int64_t> mib, std::optional<double> load = 0) {
    Activity::Process& process = *card.add_processes();
    process.set_pid(pid);
    if (mib) process.set_memory_mib(*mib);
    if (load) process.set_load(*load);
    card.set_used_mib(card.used_mib() + mib.value_or(0));
  }

  void end_run() {
    end(job);
    order.clear_runs();
    order.set_last_end_at((epoch + now + 1ms).count());
    forebears.erase(supervisor);
  }

  const protocol::CardUse& look(Duration after = 1s) {
    pass(after);
    order.set_at((epoch + now).count());
    seen = watcher.look(order, reading, forebears, now).sighting();
    return seen.cards(0);
  }

  Watcher watcher{ProcessTable{proc.path()}};
  Look order;
  Reading reading;
  Activity& card = *reading.add_cards();
  protocol::Sighting seen;
};

TEST_F(Looking, ARunsProcessesAreAddedUp) {
  start(63, {.parent = job});
  put(job, 3000, 0.25);
  put(63, 2000, 0.5);
  EXPECT_EQ(look().outside_mib(), 0);
  EXPECT_FALSE(look().is_taken());
  ASSERT_EQ(seen.runs_size(), 1);
  EXPECT_EQ(seen.runs(0).run(), run);
  EXPECT_EQ(seen.runs(0).cards(0).card(), "first");
  EXPECT_EQ(seen.runs(0).cards(0).memory_mib(), 5000);
  EXPECT_EQ(seen.runs(0).cards(0).load(), 0.75);
  EXPECT_EQ(seen.covers_ms(), 1000);
}

TEST_F(Looking, ASmallIdleProcessNeitherTakesACardNorBreaksTheRule) {
  put(shell, 400, 0.03);
  look();
  EXPECT_FALSE(look(1h).is_taken());
  EXPECT_EQ(look().outside_mib(), 400);
  EXPECT_THAT(seen.outsiders(), ElementsAre(Property(&Outsider::since, 0)));
}

TEST_F(Looking, WorkTakesACardForAWhile) {
  put(shell, 400, 0.9);
  EXPECT_TRUE(look().is_taken());
  card.mutable_processes(0)->set_load(0);
  EXPECT_TRUE(look(10s).is_taken());
  EXPECT_FALSE(look(11s).is_taken());
}

TEST_F(Looking, ArgumentsComeWithTheEndOfTheGrace) {
  proc.write("50/cmdline", std::string_view{"python\0\0 a b\0", 13});
  put(shell, 2000);
  EXPECT_TRUE(look().is_taken());
  const std::int64_t first = seen.at();
  look(9min);
  EXPECT_FALSE(seen.outsiders(0).is_past_grace());
  EXPECT_THAT(seen.outsiders(0).arguments(), IsEmpty());
  look(1min);
  const Outsider& outsider = seen.outsiders(0);
  EXPECT_TRUE(outsider.is_past_grace());
  EXPECT_EQ(outsider.since(), first);
  EXPECT_EQ(outsider.user() + ' ' + outsider.program(), "root a (b) c");
  EXPECT_THAT(outsider.arguments(), ElementsAre("python", "", " a b"));
}

TEST_F(Looking, ACardIsBeingLeftWhileAnEndedJobIsListed) {
  put(job, 9000);
  EXPECT_FALSE(look().is_being_left());
  end(job);
  EXPECT_TRUE(look().is_being_left()) << "even before the daemon has heard of the end";
  EXPECT_TRUE(look(1h).is_being_left());
  EXPECT_THAT(seen.outsiders(), IsEmpty());
  card.clear_processes();
  EXPECT_FALSE(look().is_being_left());
}

TEST_F(Looking, AJobThatCameAndEndedBetweenLooksIsLeavingToo) {
  look();
  put(job, 200);
  end_run();
  EXPECT_TRUE(look().is_being_left());
  EXPECT_TRUE(look(5s).is_being_left());
  EXPECT_FALSE(look(1min).is_being_left()) << "by now it is more likely of another container";
}

TEST_F(Looking, AProcessOfAnotherContainerHasNoName) {
  put(99'999, 5000);
  look();
  look();
  end_run();
  EXPECT_TRUE(look().is_taken());
  EXPECT_FALSE(look().is_being_left());
  EXPECT_THAT(seen.outsiders(), ElementsAre(Property(&Outsider::user, "")));
}

TEST_F(Looking, MemoryThatNoProcessExplainsIsOutsideUnlessItIsTheDrivers) {
  card.set_counts_reserve(true);
  card.set_used_mib(600);
  EXPECT_EQ(look().outside_mib(), 0);
  card.set_used_mib(8000);
  EXPECT_TRUE(look().is_taken());
  put(job, std::nullopt);
  EXPECT_EQ(look().outside_mib(), 0) << "it may be the job's";
}

TEST_F(Looking, ACardsOwnLoadGoesToAJobThatIsAloneOnIt) {
  card.set_load(0.8);
  put(job, 100, std::nullopt);
  look();
  EXPECT_EQ(seen.runs(0).cards(0).load(), 0.8);
  put(shell, 100, std::nullopt);
  EXPECT_FALSE(look().is_taken());
  EXPECT_FALSE(seen.runs(0).cards(0).has_load());
}

TEST(Nvml, ASliceNeedsTheCapabilitiesOfBothItsInstances) {
  const char* table =
      "config 1\ngpu0/gi1/access 12\ngpu0/gi1/ci0/access 13\ngpu1/gi1/access 147\ngpu1/gi1/ci0/access 148\n";
  EXPECT_THAT(slice_minors(table, 1, 1, 0), ElementsAre(147, 148));
  EXPECT_THAT(slice_minors(table, 2, 1, 0), IsEmpty());
}

}  // namespace
}  // namespace roost::watch
