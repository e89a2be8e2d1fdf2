#include <gmock/gmock.h>

#include "engines/condor_options.h"
#include "engines/sbatch_options.h"
#include "text/strings.h"

namespace roost::engines {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

protocol::Outlet outlet_with(std::initializer_list<const char*> arguments, int gpus = 0) {
  protocol::Outlet outlet;
  outlet.mutable_shape()->set_cpus(2);
  outlet.mutable_shape()->set_memory_mib(100);
  outlet.mutable_shape()->set_gpus(gpus);
  outlet.mutable_shape()->set_time_ms(61'000);
  for (const char* argument : arguments) outlet.mutable_route()->add_submit_arguments(argument);
  return outlet;
}

TEST(SbatchOptions, TheShapeFollowsTheOwnersArguments) {
  const SbatchOptions options = sbatch_options(outlet_with({"-p short", "--comment=a b", "-Mother"}, 1));
  EXPECT_THAT(options.words,
              ElementsAre("-p", "short", "--comment=a b", "-Mother", "--mem=100M", "--gres=gpu:1",
                          "--cpus-per-task=2", "--time=2", "--nodes=1", "--ntasks=1", "--no-requeue"));
  EXPECT_EQ(options.cluster, "other");
  EXPECT_THAT(sbatch_options(outlet_with({"--gres", "ssd:1"}, 2)).words,
              testing::Contains("--gres=ssd:1,gpu:2"));
  EXPECT_THAT(text::join(sbatch_options(outlet_with({"--gres=gpu:a100:2"}, 2)).words, " "),
              testing::Not(HasSubstr("--gres=gpu:2")));
}

TEST(SbatchOptions, WhatCannotBeHonouredIsRefusedByName) {
  for (const auto& [argument, name] : {std::pair{"-t5", "--time"},
                                       {"--array=1-3", "--array"},
                                       {"-J x", "--job-name"},
                                       {"--mem-per-cpu=1G", "--mem-per-cpu"},
                                       {"-M a,b", "--clusters"},
                                       {"-G1", "--gpus"}}) {
    const protocol::Outlet outlet = outlet_with({argument});
    EXPECT_THAT([&] { sbatch_options(outlet); }, ThrowsMessage<std::runtime_error>(HasSubstr(name)));
  }
}

TEST(CondorOptions, AreSortedByWhereTheyGo) {
  const CondorOptions options =
      condor_options(outlet_with({"+Project = \"a b\"", "-a", "Requirements = HasAvx", "-name submit2",
                                  "-pool", "cm", "request_disk=1G"}));
  EXPECT_EQ(options.lines, "+Project = \"a b\"\nrequest_disk=1G\n");
  EXPECT_EQ(options.requirements, "HasAvx");
  EXPECT_THAT(options.schedd, ElementsAre("-name", "submit2"));
  EXPECT_THAT(options.pool, ElementsAre("-pool", "cm"));
  EXPECT_TRUE(options.sets_disk);
}

TEST(CondorOptions, WhatCannotBeHonouredIsRefusedByName) {
  for (const char* argument : {"queue 5", "a=b\nqueue", "a=b\\", "+RequestCpus=4", "request_memory=1G",
                               "MY.RoostOutlet=1", "executable=x", "-spool", "-name"}) {
    const protocol::Outlet outlet = outlet_with({argument});
    EXPECT_THAT([&] { condor_options(outlet); }, ThrowsMessage<std::runtime_error>(HasSubstr(argument)));
  }
}

}  // namespace
}  // namespace roost::engines
