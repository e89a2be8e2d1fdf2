#include "cli/advice.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/outside.h"

namespace roost::cli {
namespace {

using launch::RunState;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::int64_t start = 1'000'000;

/// Sizes are in MiB. A request of 0 is not stated.
struct Ran {
  int cpus = 1, memory = 0, disk = 0, time_limit = 0;
  double seconds = 30, busy = 1;
  int peak = 100, threads = 1, scratch = 0;
  const char* card = nullptr;
  int share = 0, gpu_peak = 0;
  double load = 0;
  protocol::Phase phase = protocol::SUCCEEDED;
  RunState::Interruption stop = RunState::NONE;
};

protocol::Resource& add(ads::Resources& resources, const char* name, std::int64_t amount) {
  protocol::Resource& resource = *resources.Add();
  resource.set_name(name);
  resource.set_amount(amount);
  return resource;
}

protocol::Node lab() {
  protocol::Node node;
  add(*node.mutable_resources(), "Memory", 60'000);
  for (const char* id : {"GPU-a", "MIG-b"}) {
    protocol::Card& card = *node.add_cards();
    card.set_id(id);
    card.set_uuid(id);
    card.set_memory_mib(24'576);
  }
  node.add_cards()->set_id("declared");
  return node;
}

protocol::JobRecord record_of(const Ran& ran) {
  const auto millis = [&](double part) { return static_cast<std::int64_t>(ran.seconds * part * 1000); };
  protocol::JobRecord record;
  record.set_phase(ran.phase);
  protocol::Run& run = *record.mutable_run();
  add(*run.mutable_booked(), "Cpus", ran.cpus);
  add(*run.mutable_booked(), "Memory", ran.memory > 0 ? ran.memory : 128);
  add(*run.mutable_booked(), "Disk", std::max(ran.disk, 1) * std::int64_t{1024});
  if (ran.card != nullptr) {
    protocol::Resource& gpus = add(*run.mutable_booked(), "GPUs", 1);
    gpus.add_ids(ran.card);
    gpus.set_part(ran.share / 24'576.0);
    if (ran.share > 0) run.mutable_gpus()->add_shares_mib(ran.share);
  }
  run.mutable_confinement()->set_memory_kib(ran.memory * std::int64_t{1024});
  run.mutable_confinement()->set_disk_kib(ran.disk * std::int64_t{1024});
  run.mutable_limits()->set_execute_ms(ran.time_limit * std::int64_t{1000});
  RunState& state = *run.mutable_state();
  state.set_executing_at(start);
  state.set_interruption(ran.stop);
  state.set_stage(ran.phase == protocol::RUNNING ? RunState::EXECUTING : RunState::ENDED);
  if (ran.phase != protocol::RUNNING) {
    state.set_exited_at(start + millis(1));
    state.mutable_exit()->set_code(ran.phase == protocol::SUCCEEDED ? 0 : 1);
  }
  launch::Usage& usage = *state.mutable_usage();
  usage.set_user_cpu_ms(millis(ran.busy));
  usage.set_peak_memory_kib(ran.peak * std::int64_t{1024});
  usage.set_peak_threads(ran.threads);
  usage.set_disk_kib(ran.scratch * std::int64_t{1024});
  usage.set_gpu_ms(millis(ran.load));
  usage.set_peak_gpu_memory_mib(ran.gpu_peak);
  return record;
}

Survey survey(std::initializer_list<std::pair<int, Ran>> kinds) {
  Survey all;
  const protocol::Node node = lab();
  for (const auto& [count, ran] : kinds) {
    const protocol::JobRecord record = record_of(ran);
    for (int job = 0; job < count; ++job)
      all.add(record, record.run().booked(), node, from_millis(start + 30'000));
  }
  return all;
}

Advice advice_for(const Ran& ran) { return advise(survey({{1, ran}})); }

TEST(Advice, GoesByAGangsBusiestSlot) {
  protocol::JobRecord gang = record_of({.busy = 0.1, .peak = 900});
  *gang.add_mates() = record_of({.busy = 0.75, .peak = 100}).run();
  *gang.add_mates() = record_of({.busy = 0.5, .peak = 1200}).run();
  Survey all;
  all.add(gang, gang.run().booked(), lab(), from_millis(start + 30'000));
  EXPECT_EQ(all.ended, 1);
  EXPECT_DOUBLE_EQ(all.cpus.used.most(), 0.75);
  EXPECT_DOUBLE_EQ(all.memory.used.most(), 1200);
}

TEST(Advice, AsksForWhatWasUsedWithAMargin) {
  const Advice advice = advice_for({.cpus = 8, .memory = 16'384, .seconds = 1000, .busy = 2.1, .peak = 1000});
  EXPECT_THAT(advice.lines,
              ElementsAre("request_cpus = 2", "request_memory = 1280M", "allowed_execute_duration = 2400"));
  EXPECT_THAT(advice.flags, ElementsAre("--cpus 2", "--memory 1280M", "--time 40m"));
  EXPECT_THAT(advice.notes, IsEmpty());
}

TEST(Advice, TheMarginIsModestAndFitsTheMachine) {
  for (int whole = 100; whole < 1'000'000; whole += whole / 10) {
    const double peak = whole;
    EXPECT_GE(static_cast<double>(memory_for(peak)), 1.2 * peak);
    EXPECT_LE(static_cast<double>(memory_for(peak)), 1.5 * peak);
  }
  EXPECT_THAT(advice_for({.peak = 55'000}).lines, Contains("request_memory = 60000M"));
}

TEST(Advice, AFewHungryJobsGetASecondTry) {
  const Advice advice =
      advise(survey({{90, {.memory = 8192, .peak = 800}}, {10, {.memory = 8192, .peak = 4000}}}));
  EXPECT_THAT(advice.lines,
              ElementsAre("request_cpus = 1", "request_memory = 1G", "retry_request_memory = 5G"));
  EXPECT_THAT(advice.flags, Contains("--memory auto"));
  EXPECT_THAT(advice.notes, Contains(HasSubstr("10 jobs need far more memory")));
}

TEST(Advice, ManyHungryJobsOrSlightlyHungryOnesDoNot) {
  EXPECT_THAT(advise(survey({{60, {.peak = 800}}, {40, {.peak = 4000}}})).lines,
              ElementsAre("request_cpus = 1", "request_memory = 5G"));
  EXPECT_THAT(advise(survey({{90, {.peak = 800}}, {10, {.peak = 1050}}})).lines,
              ElementsAre("request_cpus = 1", "request_memory = 1280M"));
}

TEST(Advice, AJobThatWasStoppedGivesALowerBound) {
  const Ran held{.memory = 1024, .peak = 1024, .phase = protocol::HELD, .stop = RunState::MEMORY_LIMIT};
  EXPECT_THAT(advice_for(held).lines, Contains("request_memory = 2G"));
  EXPECT_THAT(advice_for(held).notes, Contains(HasSubstr("only a lower bound")));
  EXPECT_THAT(advise(survey({{9, {.memory = 1024}}, {1, held}})).lines,
              Contains("retry_request_memory = 2G"));
  EXPECT_THAT(
      advice_for(
          {.time_limit = 3600, .seconds = 3610, .phase = protocol::HELD, .stop = RunState::EXECUTE_LIMIT})
          .flags,
      Contains("--time 2h"));
  EXPECT_THAT(
      advice_for({.disk = 512, .scratch = 512, .phase = protocol::HELD, .stop = RunState::DISK_LIMIT}).lines,
      Contains("request_disk = 1G"));
}

TEST(Advice, JobsThatFailedAtOnceTellNothing) {
  const Ran failed{.seconds = 1, .peak = 2, .phase = protocol::FAILED};
  EXPECT_THAT(advice_for(failed).lines, IsEmpty());
  EXPECT_EQ(survey({{9, failed}, {1, {}}}).memory.used.least(), 100);
}

TEST(Advice, AJobThatIsTooShortKeepsItsCores) {
  const Advice advice = advice_for({.cpus = 4, .seconds = 0.01});
  EXPECT_THAT(advice.lines, Contains("request_cpus = 4"));
  EXPECT_THAT(advice.notes, Contains(HasSubstr("too short")));
}

TEST(Advice, ARunningJobCountsButGivesNoTimeLimit) {
  const Advice advice = advice_for({.time_limit = 7200, .peak = 400, .phase = protocol::RUNNING});
  EXPECT_THAT(advice.lines, ElementsAre("request_cpus = 1", "request_memory = 512M"));
  EXPECT_THAT(advice.notes, Contains(HasSubstr("may need more")));
}

TEST(Advice, TellsOfThreadsThatCrowdTheirCores) {
  EXPECT_THAT(advice_for({.threads = 64}).notes,
              ElementsAre(HasSubstr("64 threads on 1 CPU. They had to take turns")));
  EXPECT_THAT(advice_for({.busy = 0.1, .threads = 64}).notes, ElementsAre(HasSubstr("may not help")));
  EXPECT_THAT(advice_for({.cpus = 4, .busy = 4, .threads = 9}).notes, IsEmpty());
}

TEST(Advice, AutoStaysAuto) {
  Survey learned = survey({{1, {}}});
  learned.is_auto = true;
  EXPECT_THAT(advise(learned).lines, Contains("request_memory = auto"));
}

TEST(Advice, ALightJobSharesItsCardAndABusyOrLargeOneDoesNot) {
  const auto has_share = Contains(HasSubstr("request_gpu_memory"));
  EXPECT_THAT(advice_for({.card = "GPU-a", .gpu_peak = 3000, .load = 0.2}).lines,
              Contains("request_gpu_memory = 4G"));
  EXPECT_THAT(advice_for({.card = "GPU-a", .gpu_peak = 3000, .load = 0.9}).lines, Not(has_share));
  EXPECT_THAT(advice_for({.card = "GPU-a", .gpu_peak = 20'000, .load = 0.2}).lines, Not(has_share));
  EXPECT_THAT(advice_for({.card = "GPU-a", .share = 12'288, .gpu_peak = 3000}).lines,
              Contains("request_gpu_memory = 4G"));
}

TEST(Advice, ACardIsGivenUpOnlyIfItWasSeenUnused) {
  EXPECT_THAT(advice_for({.card = "GPU-a"}).lines, Contains("request_GPUs = 0"));
  EXPECT_THAT(advice_for({.seconds = 2, .card = "GPU-a"}).lines, Contains("request_GPUs = 1"));
  EXPECT_THAT(advice_for({.card = "declared"}).lines, Contains("request_GPUs = 1"));
  EXPECT_THAT(advice_for({.card = "MIG-b", .gpu_peak = 3000}).notes, IsEmpty());
}

TEST(Excess, NamesEachRequestThatWasFarTooHigh) {
  EXPECT_EQ(excess_of(survey({{5, {.memory = 4096, .peak = 1000}}})),
            "asked for 4G of memory and used at most 1000M");
  EXPECT_EQ(excess_of(survey({{5, {.cpus = 8, .card = "GPU-a"}}})),
            "asked for 8 CPUs and kept at most 1.0 busy, and for 1 GPU and hardly used it");
}

TEST(Excess, IsNoneForDefaultsTriflesAndWhatSomeJobNeeded) {
  EXPECT_EQ(excess_of(survey({{5, {.peak = 1}}})), "");
  EXPECT_EQ(excess_of(survey({{5, {.cpus = 2, .memory = 200, .busy = 0, .peak = 1}}})), "");
  EXPECT_EQ(excess_of(survey({{99, {.memory = 4096}}, {1, {.memory = 4096, .peak = 3000}}})), "");
  EXPECT_EQ(excess_of(survey({{5, {.memory = 4096, .seconds = 1, .phase = protocol::FAILED}}})), "");
  EXPECT_EQ(
      excess_of(survey({{5, {.memory = 4096, .phase = protocol::CANCELLED, .stop = RunState::ORDERED}}})),
      "");
}

TEST(RunLine, AsksForWhatTheProcessUsesAndQuotesItsArguments) {
  protocol::Outsider process;
  process.set_cores(3.9);
  process.set_memory_mib(3000);
  process.add_cards();
  EXPECT_EQ(run_line(process), "");
  for (const char* word : {"python", "a b", "$(x)", "\x1b[2J'\n"}) process.add_arguments(word);
  EXPECT_EQ(run_line(process),
            R"(roost run --cpus 4 --memory auto --gpus 1 -- python 'a b' '$(x)' $'\033[2J\047\012')");
}

}  // namespace
}  // namespace roost::cli
