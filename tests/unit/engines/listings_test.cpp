// The samples have the form of Slurm 24.11's and HTCondor 23.9's output.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "classad/formats.h"
#include "engines/condor_slots.h"
#include "engines/htcondor.h"
#include "engines/slurm.h"

namespace roost::engines {
namespace {

Listed slurm_job(std::string_view state, std::string_view reason = "None",
                 std::string_view partitions = "main") {
  return read_squeue(fmt::format("7|{}|0:58|0:02|pool|{}|{}|roost-a-1\n", state, partitions, reason), "a")
      .at(0);
}

Listed condor_job(std::string_view attributes) {
  return read_condor_job(
      classad::parse_ads(fmt::format("ClusterId = 3\nRoostAllocation = 9\n{}", attributes)).at(0));
}

TEST(Squeue, OnlyTheOutletsJobsAreRead) {
  const std::vector<Listed> jobs = read_squeue(R"(CLUSTER: pool
9|PENDING|UNLIMITED|0:00||main|ReqNodeNotAvail, UnavailableNodes:n[1-2]|n3|roost-a-3
8|RUNNING|INVALID|0:00||main|None|roost-ab-2
5|RUNNING|1:00|0:00||main|None|a name with
a break
7|RUNNING|1-02:03:04|1:00:02|n1|main|None|roost-a-1
6|RUNNING|INVALID|0:00|n1|main|None|roost-a-renamed
)",
                                               "a");
  ASSERT_EQ(jobs.size(), 3);
  EXPECT_EQ(jobs[0].allocation(), 3);
  EXPECT_EQ(jobs[0].remark(), "ReqNodeNotAvail, UnavailableNodes:n[1-2]|n3");
  EXPECT_EQ(jobs[1].job(), "7");
  EXPECT_EQ(jobs[1].host(), "n1");
  EXPECT_EQ(jobs[1].time_left_ms(), 93'784'000);
  EXPECT_EQ(jobs[1].ran_ms(), 3'602'000);
  EXPECT_EQ(jobs[2].allocation(), 0);
  EXPECT_FALSE(jobs[2].has_time_left_ms());
  EXPECT_THROW(read_squeue("main|roost-a-1\n", "a"), std::runtime_error);
}

TEST(Squeue, OnlyAFinalStateMeansGone) {
  for (const char* state :
       {"RUNNING", "SUSPENDED", "STOPPED", "SIGNALING", "RESIZING", "REVOKED", "NEW_WORD"})
    EXPECT_EQ(slurm_job(state).state(), Listed::RUNNING) << state;
  for (const char* state : {"COMPLETING", "STAGE_OUT"}) EXPECT_EQ(slurm_job(state).state(), Listed::ENDING);
  for (const char* state : {"CANCELLED", "COMPLETED", "NODE_FAIL", "PREEMPTED", "TIMEOUT"}) {
    const Listed job = slurm_job(state, "JobHeldUser");
    EXPECT_TRUE(job.state() == Listed::GONE && !job.has_failed() && job.remark() == state) << state;
  }
  for (const char* state : {"BOOT_FAIL", "DEADLINE", "FAILED", "OUT_OF_MEMORY"})
    EXPECT_TRUE(slurm_job(state).state() == Listed::GONE && slurm_job(state).has_failed()) << state;
}

TEST(Squeue, AJobIsStuckOnlyIfWaitingCannotHelp) {
  for (const char* reason : {"None", "Priority", "Resources", "BeginTime", "PartitionDown", "QOSGrpCpuLimit",
                             "QOSMaxJobsPerUserLimit", "AssocMaxJobsLimit", "MaxCpuPerAccount"})
    EXPECT_EQ(slurm_job("PENDING", reason).state(), Listed::PENDING) << reason;
  for (const char* reason : {"JobHeldAdmin", "PartitionTimeLimit", "QOSMaxWallDurationPerJobLimit",
                             "AssocMaxMemPerNode", "QOSMinGRES", "launch failed requeued held"})
    EXPECT_EQ(slurm_job("PENDING", reason).state(), Listed::STUCK) << reason;
  EXPECT_EQ(slurm_job("PENDING", "PartitionTimeLimit", "main,short").state(), Listed::PENDING);
  EXPECT_EQ(slurm_job("PENDING", "JobHeldUser", "main,short").state(), Listed::STUCK);
}

TEST(CondorQ, EachStatusHasItsState) {
  EXPECT_EQ(condor_job("JobStatus = 1\nNumJobStarts = 0").state(), Listed::PENDING);
  EXPECT_EQ(condor_job("JobStatus = 1\nNumJobStarts = 1").remark(), "evicted");
  EXPECT_EQ(condor_job("JobStatus = 3").state(), Listed::ENDING);
  EXPECT_EQ(condor_job("JobStatus = 4").state(), Listed::GONE);
  EXPECT_EQ(condor_job("JobStatus = 6").state(), Listed::ENDING);
  EXPECT_EQ(condor_job("JobStatus = 7").state(), Listed::RUNNING);
  const Listed held = condor_job("JobStatus = 5\nHoldReason = \"submitted on hold at user's request\"");
  EXPECT_EQ(held.state(), Listed::STUCK);
  EXPECT_EQ(held.remark(), "held: submitted on hold at user's request");
  const Listed running =
      condor_job("JobStatus = 2\nRemoteHost = \"slot1_1@pool\"\nJobCurrentStartDate = 100\nServerTime = 103");
  EXPECT_EQ(running.job(), "3");
  EXPECT_EQ(running.allocation(), 9);
  EXPECT_EQ(running.host(), "pool");
  EXPECT_EQ(running.ran_ms(), 3000);
  EXPECT_THROW(read_ads("-- Failed to fetch ads from: <127.0.0.1:9618>\n", "condor_q"), std::runtime_error);
}

TEST(CondorLog, TellsHowTheJobEnded) {
  constexpr std::string_view start =
      "001 (002.000.000) 2026-12-31 09:02:57 Job executing on host: <a>\n...\n";
  EXPECT_EQ(ending_in_log(start), "");
  EXPECT_EQ(ending_in_log(fmt::format(R"({}004 (002.000.000) 2026-12-31 09:02:58 Job was evicted.
	(0) CPU times
...
009 (002.000.000) 2026-12-31 09:03:00 Job was aborted.
	via condor_rm (by user alice)
...
)",
                                      start)),
            "HTCondor: Job was evicted. Job was aborted. via condor_rm (by user alice).");
}

TEST(CondorSlots, AnAbsurdNumberDoesNotWrapAround) {
  EXPECT_GT(least_share(classad::parse_ads("Cpus = 4\nMemory = 9223372036854775807"), "Memory", 4), 0);
  EXPECT_GT(condor_job("JobStatus = 2\nJobCurrentStartDate = 1\nServerTime = 9223372036854775807").ran_ms(),
            0);
}

TEST(CondorSlots, ABusySlotCountsAsItWouldBeEmpty) {
  std::vector<classad::Ad> slots = classad::parse_ads(
      "PartitionableSlot = true\nCpus = 0\nTotalSlotCpus = 8\nMemory = 0\nTotalSlotMemory = 8000\n\n"
      "Cpus = 1\nMemory = 100\n");
  std::ranges::for_each(slots, vacate);
  const auto job = [](int cpus) {
    return classad::parse_ads(
               fmt::format("RequestCpus = {}\nRequirements = (TARGET.Cpus >= RequestCpus)", cpus))
        .at(0);
  };
  EXPECT_EQ(keep_matching(slots, job(2)), "");
  EXPECT_EQ(least_share(slots, "Memory", 2), 2000);
  EXPECT_EQ(keep_matching(slots, job(9)), "TARGET.Cpus >= RequestCpus (it asks for 9, and the most is 8)");
}

}  // namespace
}  // namespace roost::engines
