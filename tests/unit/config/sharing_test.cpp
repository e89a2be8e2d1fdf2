#include "config/loading.h"

namespace roost::config {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

TEST(Sharing, NothingIsLimitedOrKeptUnlessSet) {
  const Settings empty = settings("");
  EXPECT_EQ(empty.cores_kept_per_gpu, 0);
  EXPECT_EQ(empty.half_life, 24h);
  EXPECT_THAT(empty.default_share.caps, IsEmpty());
  EXPECT_THAT(empty.concurrency_limits, IsEmpty());
}

TEST(Sharing, UsersHaveWeightsAndCaps) {
  const Settings read = settings(
      "SHARE = jobs=100, Memory = 64 GB\nshare_Ann.Lee = weight=0.5 gpus=0\nSHARE_class = users=bo,mary-jo "
      "cpus=2");
  EXPECT_THAT(read.default_share.caps, ElementsAre(Resource{"Jobs", 100}, Resource{"Memory", 65536}));
  EXPECT_EQ(read.shares.at("ann.lee").weight, 0.5);
  EXPECT_THAT(read.shares.at("ann.lee").caps, ElementsAre(Resource{"GPUs", 0}));
  EXPECT_THAT(read.shares.at("mary-jo").caps, ElementsAre(Resource{"Cpus", 2}));
  EXPECT_FALSE(read.shares.contains("class"));
}

TEST(Sharing, AQueueIsALineOrTwo) {
  const Settings read = settings(
      "QUEUE_debug = nodes=gpu*, n7 max_time=2h max_memory=64G total_jobs=4 \\\n"
      "  user_seats=1 default_memory=2G default_time=10m default_priority=-5\n"
      "DEFAULT_QUEUE = Debug\nMACHINE_RESOURCE_seats = 3");
  ASSERT_EQ(read.queues.size(), 1);
  const Queue& queue = read.queues[0];
  EXPECT_EQ(read.default_queue, "debug");
  EXPECT_THAT(queue.nodes, ElementsAre("gpu*", "n7"));
  EXPECT_EQ(queue.time_limit, 2h);
  EXPECT_THAT(queue.job_limits, ElementsAre(Resource{"Memory", 65536}));
  EXPECT_THAT(queue.caps, ElementsAre(Resource{"Jobs", 4}));
  EXPECT_THAT(queue.user_caps, ElementsAre(Resource{"seats", 1}));
  EXPECT_THAT(queue.defaults, ElementsAre(Pair("allowed_execute_duration", "600"), Pair("priority", "-5"),
                                          Pair("request_memory", "2048")));
}

TEST(Sharing, ConcurrencyLimitsGoByNameThenGroupThenDefault) {
  EXPECT_THAT(settings("NETWORK_LIMIT = 10\nLarge.Licence_limit = 2.5\nNEGOTIATOR.DB_LIMIT = 0\n"
                       "CONCURRENCY_LIMIT_DEFAULT_Large = 4\nCONCURRENCY_LIMIT_DEFAULT = 5")
                  .concurrency_limits,
              ElementsAre(Pair("", 5), Pair("db", 0), Pair("large.", 4), Pair("large.licence", 2.5),
                          Pair("network", 10)));
  EXPECT_THAT(load("DETECTED_CPUS_LIMIT = 2").settings.concurrency_limits, IsEmpty());
}

TEST(Sharing, HelperMacrosMayLookLikeSettings) {
  const Settings read = settings(
      "MEMORY_LIMIT = 4G\nQUEUE_TIME = 1h\nQUEUE_a = max_memory=$(MEMORY_LIMIT) max_time=$(QUEUE_TIME)");
  EXPECT_EQ(read.queues.size(), 1);
  EXPECT_THAT(read.concurrency_limits, IsEmpty());
}

TEST(Sharing, AMistakeIsAnErrorAtItsPlace) {
  const Case cases[] = {
      {"SHARE = wieght=2", "1:9: SHARE takes no `wieght`; did you mean `weight`?"},
      {"SHARE_ann = max_jobs=2", "did you mean `jobs`?"},
      {"SHARE_ann = 2", "is not of the form `name=value`"},
      {"SHARE_ann = weight=0", "write `jobs=0`"},
      {"SHARE_ann = jobs=1 jobs=2", "1:20: `jobs` is given twice"},
      {"SHARE_ann = jobs=1\nSHARE_b = users=Ann", "`ann` has a share already"},
      {"SHARE = cpus=1.5", "1:14: cpus must be a whole number"},
      {"QUEUE_a = walltime=2h", "did you mean `max_time`?"},
      {"QUEUE_a = max_jobs=2", "did you mean `total_jobs`?"},
      {"QUEUE_a = max_jobs_per_user=2", "did you mean `user_jobs`?"},
      {"QUEUE_a = priority=2", "did you mean `default_priority`?"},
      {"QUEUE_a = max_time=soon", "1:20: max_time must be a time"},
      {"QUEUE_a = max_time==2h", "a name is missing"},
      {"QUEUE_a = nodes=gpu* max_time 2h", "1:22: `max_time` is not a node"},
      {"QUEUE_a = max_cpus=2 default_cpus=4", "1:35: default_cpus is more than max_cpus"},
      {"QUEUE_short = max_time=1h\nDEFAULT_QUEUE = shrot", "did you mean `short`?"},
      {"QUEUE_DEFAULT = short", "did you mean DEFAULT_QUEUE?"},
      {"TIME_LIMIT = 2h", "see SHARE and QUEUE_<name>"},
      {"MATLAB_LIMIT = -1", "must be at least 0"},
      {"NEGOTIATOR_PRE_JOB_RANK = Cpus +", "in NEGOTIATOR_PRE_JOB_RANK"},
      {"CORES_KEPT_PER_GPU = 0.5", "must be a whole number"},
  };
  expect_errors(cases);
}

TEST(Sharing, WhatOnlyLooksLikeASettingDrawsAWarning) {
  const Case cases[] = {
      {"DETECTED_CPUS_LIMIT = 2", "has no effect in roost"},
      {"DETECTED_CPU_LIMIT = 2", "if you mean HTCondor's DETECTED_CPUS_LIMIT"},
      {"CGROUP_LOW_MEMORY_LIMIT = 0.9 * Memory", "has no effect in roost"},
      {"JOB_LIMIT = 10", "only the jobs that say `concurrency_limits = job`"},
      {"QUEUE_SUPER_USERS = root", "has no effect in roost"},
      {"SHARE = /usr/share/condor", "has no effect in roost"},
      {"MATLAB_LIMT = 2", "did you mean MATLAB_LIMIT?"},
      {"QEUE_gpu = nodes=g*", "did you mean QUEUE_gpu?"},
      {"NEGOTIATOR_PREJOB_RANK = 1", "did you mean NEGOTIATOR_PRE_JOB_RANK?"},
      {"CORES_KEPT_PER_GPUS = 1", "did you mean CORES_KEPT_PER_GPU?"},
  };
  expect_warnings(cases);
}

}  // namespace
}  // namespace roost::config
