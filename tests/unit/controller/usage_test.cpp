#include <numeric>

#include <gmock/gmock.h>

#include "controller/simulated_pool.h"
#include "protocol/ledger.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::Sums;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pointwise;

constexpr JobId job{1, 0};

/// The second card is only declared.
protocol::Node node() {
  protocol::Node made = test::node("n1", 4, 2);
  made.add_cards()->set_id("card0");
  made.mutable_cards(0)->set_uuid("card0");
  made.mutable_cards(0)->set_memory_mib(8192);
  made.add_cards()->set_id("card1");
  return made;
}

launch::Usage usage(Duration cpu, double cores, std::int64_t memory_mib, std::int64_t peak_mib) {
  launch::Usage made;
  made.set_user_cpu_ms(cpu.count());
  made.set_peak_memory_kib(peak_mib << 10);
  made.mutable_present()->set_cores(cores);
  made.mutable_present()->set_memory_kib(memory_mib << 10);
  return made;
}

struct Usage : testing::Test {
  /// In hours, for each period between these times since the start.
  std::vector<double> hours(Sums::Column column, const std::vector<Duration>& bounds = {0h, 10000h}) {
    protocol::Request request;
    for (const Duration bound : bounds) request.mutable_get_usage()->add_bounds(to_millis(began + bound));
    const protocol::Reply reply = pool.call(request);
    std::vector<double> found(reply.usage().periods());
    for (const auto& row : reply.usage().rows())
      found.at(row.period()) += amount_in(row.sums(), column) / 3600;
    return found;
  }
  static auto are(const std::vector<double>& wanted) { return Pointwise(DoubleNear(1e-6), wanted); }

  std::vector<protocol::Trace> traces(std::uint32_t proc = 0) {
    protocol::Request request;
    request.mutable_get_traces()->set_set(job.set);
    request.mutable_get_traces()->set_proc(proc);
    const protocol::Reply reply = pool.call(request);
    return {reply.traces().traces().begin(), reply.traces().traces().end()};
  }
  static double at(const protocol::Trace& trace, const auto& steps, Duration time) {
    const auto step = static_cast<int>(time.count() / trace.step_ms());
    return step < steps.size() ? steps[step] : 0;
  }
  static double cores_at(const protocol::Trace& trace, Duration time) {
    return at(trace, trace.cpu_ms(), time) / static_cast<double>(trace.step_ms());
  }

  SimulatedPool pool{{node()}, {}};
  const Time began = pool.now;
};

TEST_F(Usage, ARunIsSplitOverItsPeriodsAlikeBeforeAndAfterItsEnd) {
  pool.pass(20min);
  pool.submit(1, {{"request_cpus", "2"}, {"request_memory", "1024"}});
  pool.pass(200h);
  pool.use(job, usage(100h, 0.5, 256, 256));
  const std::vector<Duration> bounds{0h, 15min, 30min, 1h, 170h + 45min, 300h};
  for (const bool has_ended : {false, true}) {
    if (has_ended) pool.exit(job, 0);
    EXPECT_THAT(hours(Sums::CORE_SECONDS, bounds), are({0, 1. / 3, 1, 339.5, 58.5 + (2. / 3)}));
    EXPECT_THAT(hours(Sums::RUNS, bounds), are({0, 1. / 3600, 0, 0, 0}));
    EXPECT_THAT(hours(Sums::WASTED_CORE_SECONDS), are({300}));
    EXPECT_THAT(hours(Sums::WASTED_MEMORY_MIB_SECONDS), are({768 * 200}));
    EXPECT_THAT(hours(Sums::FAILED_CORE_SECONDS), are({0}));
  }
}

TEST_F(Usage, ACrashNeitherLosesNorDoublesARun) {
  pool.submit(2);
  pool.pass(1h);
  for (const bool is_written : {false, true}) {
    pool.crash_in_next_commit(is_written);
    pool.exit({1, is_written}, 0);
    pool.repeat_report(0);
    EXPECT_THAT(hours(Sums::CORE_SECONDS), are({2}));
  }
  pool.pass(1h);
  EXPECT_THAT(hours(Sums::CORE_SECONDS), are({2}));
}

TEST_F(Usage, EveryRankAndEveryAttemptCountsAndWaitingDoesNotWhileHeld) {
  pool.drain(true);
  pool.submit(1, {{"universe", "parallel"}, {"machine_count", "3"}, {"hold", "true"}});
  pool.pass(5h);
  pool.act(protocol::Act::RELEASE, {1});
  pool.pass(2h);
  pool.drain(false);
  pool.pass(1h);
  pool.cut_power();
  pool.pass(1h);
  pool.exit(job, 0, 2);  // It keeps its booking.
  pool.pass(1h);
  pool.exit(job, 0, 1);
  pool.exit(job, 0);
  EXPECT_THAT(hours(Sums::CORE_SECONDS), are({9}));
  EXPECT_THAT(hours(Sums::FAILED_CORE_SECONDS), are({3}));
  EXPECT_THAT(hours(Sums::WAIT_SECONDS), are({2}));
  EXPECT_THAT(hours(Sums::RUNS), are({2. / 3600}));
  EXPECT_THAT(hours(Sums::JOBS), are({1. / 3600}));
}

TEST_F(Usage, OnlyACardThatTellsItsLoadCanBeWasted) {
  protocol::Sighting seen;
  seen.add_cards()->set_card("card0");
  pool.submit(2, {{"request_gpus", "1"}});
  pool.sight("n1", seen);
  pool.pass(1h);
  seen.set_covers_ms(Duration{1h}.count());
  protocol::RunOnCards& run = *seen.add_runs();
  const bool has_real_card = ads::find_resource(pool.record(job).run().booked(), "GPUs")->ids(0) == "card0";
  const std::uint32_t proc = has_real_card ? 0 : 1;
  run.set_run(pool.record({job.set, proc}).run().state().run());
  run.add_cards()->set_card("card0");
  run.mutable_cards(0)->set_load(0.25);
  run.mutable_cards(0)->set_memory_mib(3000);
  pool.sight("n1", seen);
  EXPECT_THAT(hours(Sums::GPU_SECONDS), are({2}));
  EXPECT_THAT(hours(Sums::USED_GPU_SECONDS), are({0.25}));
  EXPECT_THAT(hours(Sums::WASTED_GPU_SECONDS), are({0.75}));
  const protocol::Trace trace = traces(proc).at(0);
  EXPECT_NEAR(at(trace, trace.gpu_ms(), 30min) / static_cast<double>(trace.step_ms()), 0.25, 0.001);
  EXPECT_EQ(at(trace, trace.gpu_memory_mib(), 30min), 3000);
}

TEST_F(Usage, ATraceKeepsItsShapeThroughSilenceThinningAndACrash) {
  pool.submit(1, {{"request_cpus", "2"}, {"request_memory", "1024"}});
  Duration cpu{};
  const auto work = [&](Duration time, double cores, std::int64_t memory_mib) {
    for (const Time end = pool.now + time; pool.now < end;) {
      pool.pass(10s);
      cpu += Duration{std::llround(cores * 10'000)};
      pool.use(job, usage(cpu, cores, memory_mib, 900));
    }
  };
  work(20min, 2, 900);
  work(10s, 0, 100);
  pool.pass(40min - 10s);
  work(20min, 1, 500);
  pool.crash();
  work(10min, 1, 500);
  for (const bool has_ended : {false, true}) {
    if (has_ended) pool.exit(job, 0);
    const protocol::Trace trace = traces().at(0);
    EXPECT_EQ(trace.is_live(), !has_ended);
    EXPECT_EQ(trace.until() - trace.from(), Duration{90min}.count());
    EXPECT_LE(trace.cpu_ms_size(), 160);
    EXPECT_NEAR(std::accumulate(trace.cpu_ms().begin(), trace.cpu_ms().end(), 0.), cpu.count(), 10);
    EXPECT_THAT((std::vector{cores_at(trace, 10min), cores_at(trace, 50min), cores_at(trace, 70min),
                             cores_at(trace, 78min)}),
                Pointwise(DoubleNear(0.01), {2., 0., 1., 1.}));
    const auto mib_at = [&](Duration time) { return at(trace, trace.memory_kib(), time) / 1024; };
    EXPECT_THAT((std::vector{mib_at(10min), mib_at(50min), mib_at(78min)}), ElementsAre(900, 100, 500));
  }
}

TEST_F(Usage, EachAttemptThatLastsHasATraceOfAllItsRanks) {
  pool.submit(1, {{"universe", "parallel"}, {"machine_count", "2"}});
  pool.pass(1s);
  pool.use(job, usage(1s, 1, 10, 10));
  pool.cut_power();
  EXPECT_THAT(traces(), IsEmpty());
  for (int attempt = 0; attempt < 2; ++attempt) {
    pool.pass(10s);
    for (const int rank : {0, 1}) pool.use(job, usage(10s, 1, 10, 10), rank);
    pool.pass(5s);
    EXPECT_NEAR(cores_at(traces().back(), 12s), 2, 0.01);
    pool.interrupt(job, launch::RunState::LOST, 1);
    pool.interrupt(job, launch::RunState::ORDERED);
  }
  const std::vector<protocol::Trace> ended = traces();
  ASSERT_EQ(ended.size(), 2);
  EXPECT_EQ(ended[1].attempt(), 3);
  EXPECT_EQ(at(ended[1], ended[1].memory_kib(), 12s), 20 << 10);
}

}  // namespace
}  // namespace roost::controller
