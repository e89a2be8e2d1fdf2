#include <csignal>

#include <gmock/gmock.h>

#include "tenant/grant.h"
#include "tenant/quarantine.h"

namespace roost::tenant {
namespace {

using namespace std::chrono_literals;
using launch::RunState;
using protocol::Outlet;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr Time start{1'000'000s};

protocol::Ticket ticket(Outlet::Engine engine, std::int64_t gpus = 0) {
  protocol::Ticket made;
  made.set_engine(engine);
  made.mutable_shape()->set_cpus(2);
  made.mutable_shape()->set_gpus(gpus);
  made.mutable_shape()->set_time_ms(Duration{4h}.count());
  return made;
}

Surroundings machine(decltype(Surroundings::variables) variables, std::string machine_ad = "") {
  return {std::move(variables), std::move(machine_ad), {0, 1, 2, 3, 4, 5, 6, 7}, 8, 8000, 8000, start};
}

Grant from_slurm(decltype(Surroundings::variables) variables, std::int64_t gpus = 0) {
  return read_grant(ticket(Outlet::SLURM, gpus), machine(std::move(variables)));
}

TEST(Grant, SlurmsWordGoesBeforeWhatWasAskedFor) {
  const Grant grant = from_slurm(
      {{"SLURM_CPUS_ON_NODE", "4"}, {"SLURM_MEM_PER_CPU", "500"}, {"SLURM_JOB_END_TIME", "1000060"}});
  EXPECT_EQ(grant.cpus, 4);
  EXPECT_EQ(grant.memory_mib, 2000);
  EXPECT_EQ(grant.ends_at, start + 60s);
  EXPECT_EQ(grant.jobs_end_at, start + 58s);
  EXPECT_EQ(from_slurm({{"SLURM_MEM_PER_NODE", "300"}}).memory_mib, 300);
  EXPECT_EQ(from_slurm({{"SLURM_MEM_PER_NODE", "0"}}).memory_mib, 8000);
}

TEST(Grant, WhereTheClusterIsSilentTheCoresGetTheirShareOfMemory) {
  const Grant grant = from_slurm({});
  EXPECT_EQ(grant.memory_mib, 2000);
  EXPECT_EQ(grant.jobs_end_at, start + 4h - 45s);
}

TEST(Grant, AnAbsurdNumberCountsAsNone) {
  const std::string absurd = "9007199254740993";
  for (const char* name : {"SLURM_CPUS_ON_NODE", "SLURM_MEM_PER_NODE", "SLURM_JOB_END_TIME"}) {
    const Grant grant = from_slurm({{name, absurd}});
    EXPECT_EQ(std::tuple(grant.cpus, grant.memory_mib, grant.ends_at), std::tuple(2, 2000, start + 4h))
        << name;
  }
  EXPECT_EQ(read_grant(ticket(Outlet::HTCONDOR), machine({}, "Cpus = " + absurd)).memory_mib, 2000);
}

TEST(Grant, CardsAreOursOnlyIfSlurmHasGrantedSome) {
  EXPECT_THAT(from_slurm({{"CUDA_VISIBLE_DEVICES", "0,1"}}).gpus, IsEmpty());
  EXPECT_THROW(from_slurm({{"CUDA_VISIBLE_DEVICES", "0,1"}}, 1), std::runtime_error);
  const Grant grant = from_slurm(
      {{"CUDA_VISIBLE_DEVICES", "0,1"}, {"SLURM_JOB_GPUS", "2,5"}, {"SLURM_MEM_PER_GPU", "100"}}, 2);
  EXPECT_THAT(grant.gpus, ElementsAre("0", "1"));
  EXPECT_EQ(grant.memory_mib, 200);
}

TEST(Grant, HTCondorsIsTheSlot) {
  const std::string slot = "TotalCpus = 64.0\nCpus = 3\nMemory = 1024\nDisk = 50000\n";
  const Grant plain =
      read_grant(ticket(Outlet::HTCONDOR), machine({{"CUDA_VISIBLE_DEVICES", "10000"}}, slot));
  EXPECT_EQ(std::tuple(plain.cpus, plain.memory_mib, plain.disk_kib), std::tuple(3, 1024, 0));
  EXPECT_THAT(plain.gpus, IsEmpty());
  const std::string with_card = slot + "AssignedGPUs = \"CUDA3\"\n";
  EXPECT_THAT(read_grant(ticket(Outlet::HTCONDOR, 1), machine({}, with_card)).gpus, ElementsAre("CUDA3"));
  EXPECT_THAT(
      read_grant(ticket(Outlet::HTCONDOR, 1), machine({{"CUDA_VISIBLE_DEVICES", "3"}}, with_card)).gpus,
      ElementsAre("3"));
}

TEST(Grant, JobsArePinnedOnlyWithinCpusThatAreOursAlone) {
  const auto fitted = [](std::set<std::uint32_t> affinity) {
    Surroundings surroundings = machine({});
    surroundings.affinity = std::move(affinity);
    protocol::Node node;
    for (std::uint32_t cpu = 0; cpu < 8; ++cpu) node.add_cores()->add_cpus(cpu);
    fit_to_grant(node, read_grant(ticket(Outlet::SLURM), surroundings));
    return node;
  };
  const protocol::Node confined = fitted({3, 6});
  EXPECT_EQ(confined.pinning(), protocol::Node::PINNED);
  ASSERT_EQ(confined.cores_size(), 2);
  EXPECT_EQ(confined.cores(1).cpus(0), 6);
  EXPECT_EQ(fitted({0, 1, 2, 3}).pinning(), protocol::Node::TURNED_OFF);
}

protocol::AgentReport end_of(std::uint64_t run, int code, RunState::Interruption why = RunState::NONE) {
  protocol::AgentReport report;
  RunState& state = *report.add_runs();
  state.set_run(run);
  state.set_stage(RunState::ENDED);
  state.set_interruption(why);
  state.mutable_exit()->set_code(code);
  return report;
}

bool passes(Quarantine& quarantine, protocol::AgentReport report, Time now = start) {
  quarantine.sift(report, now);
  return !report.runs().empty();
}

TEST(Quarantine, AnEndThatLooksLikeASignalIsTheJobsOwnIfNoneReachesUs) {
  Quarantine quarantine;
  EXPECT_TRUE(passes(quarantine, end_of(1, 1)));
  EXPECT_TRUE(passes(quarantine, end_of(2, 128 + SIGTERM, RunState::ORDERED)));
  EXPECT_FALSE(passes(quarantine, end_of(3, 128 + SIGTERM)));
  EXPECT_THAT(quarantine.release(start + 1s).runs(), IsEmpty());
  EXPECT_EQ(quarantine.release(quarantine.next_release().value()).runs().at(0).run(), 3);
  EXPECT_EQ(quarantine.next_release(), std::nullopt);
}

TEST(Quarantine, EvenASuccessIsNeverToldBetweenSlurmsTwoSignals) {
  Quarantine quarantine;
  quarantine.beware(start);
  EXPECT_FALSE(passes(quarantine, end_of(1, 0)));
  quarantine.seal_off_all();
  EXPECT_THAT(quarantine.release(start + 1h).runs(), IsEmpty());

  protocol::AgentReport list = end_of(1, 0);
  list.mutable_node();
  quarantine.sift(list, start + 1h);
  EXPECT_EQ(list.runs().at(0).stage(), RunState::STAGING_OUT);
  EXPECT_FALSE(list.runs().at(0).has_exit());
}

TEST(Quarantine, WhenTimeIsUpOnlyRunsThatFinishedByThemselvesAreTold) {
  Quarantine quarantine;
  quarantine.seal();
  EXPECT_TRUE(passes(quarantine, end_of(1, 0)));
  EXPECT_FALSE(passes(quarantine, end_of(2, 0, RunState::ORDERED)));
}

}  // namespace
}  // namespace roost::tenant
