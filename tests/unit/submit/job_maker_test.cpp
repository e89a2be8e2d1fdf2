#include <random>
#include <set>

#include <gmock/gmock.h>

#include "submit/command_set.h"
#include "submit/limits.h"
#include "submit/submit_file.h"
#include "submit/words.h"

namespace roost::submit {
namespace {

using testing::ElementsAre;

std::uint32_t alike(const JobMaker& maker, std::uint32_t proc, const Texts& attributes) {
  return maker.alike(proc, attributes);
}

TEST(JobMaker, AJobHoldsOnlyWhatDiffers) {
  const SubmitFile file{
      "output = out.$(Process)\nerror = err.$(Cluster)\nrequest_memory = 1G\nqueue 1000000"};
  const classad::Ad job = file.maker().make(999'999);
  Texts own;
  for (const classad::Attribute& attribute : job.own_attributes()) own.push_back(attribute.name);
  EXPECT_THAT(own, ElementsAre("ProcId", "Out"));
  EXPECT_EQ(*job.find("Out")->literal(), classad::Value{"out.999999"});
  EXPECT_EQ(*job.find("Err")->literal(), classad::Value{"err.7"});
}

TEST(JobMaker, AlikeReachesAsFarAsTheInputsHold) {
  const SubmitFile file{
      "output = $(Process)\nrequest_memory = $(m)\nqueue 10 m in 1 2\n"
      "m = 3\nqueue 5\npriority = 1\nqueue 100"};
  const JobMaker maker = file.maker();
  EXPECT_EQ(alike(maker, 3, {"RequestCpus", "NoSuchAttribute"}), 122);
  EXPECT_EQ(alike(maker, 3, {"requestmemory"}), 7);
  EXPECT_EQ(alike(maker, 20, {"RequestMemory"}), 105);
  EXPECT_EQ(alike(maker, 3, {"JobPrio"}), 22);
  EXPECT_EQ(alike(maker, 3, {"JobPrio", "Out"}), 1);
  EXPECT_EQ(alike(maker, 3, {"ProcId"}), 1);
}

// This also shows up a rule that sets an attribute which it does not declare.
TEST(JobMaker, JobsThatAreCalledAlikeAreAlike) {
  const Texts lines = {"request_cpus = 1 + $(Row)",
                       "request_cpus = 2",
                       "+RequestCpus = $(Step)",
                       "request_gpus = $(Row)",
                       "gpus_minimum_memory = 1$(Row)G",
                       "require_gpus = Capability > $(Step)",
                       "request_seats = $(v:1)",
                       "hold = $(Step) == 1",
                       "hold =",
                       "universe = local",
                       "universe = parallel\nmachine_count = 1$(Row)",
                       "universe = vanilla",
                       "docker_image = i$(Row)",
                       "max_retries = $(Row)",
                       "success_exit_code = $(Step)",
                       "on_exit_hold = ExitCode == $(Row)",
                       "arguments = $(v)",
                       "arguments = \"'$(v)'\"",
                       "shell = echo $(Row)",
                       "environment = A=$(v)",
                       "initialdir = d$(Row)",
                       "log = l",
                       "input = $RANDOM_INTEGER(1,9)",
                       "v = 5",
                       "+Out = \"x\"",
                       "output = o$(Step)",
                       "should_transfer_files = YES",
                       "transfer_executable = $(Step)",
                       "accounting_group = g$(Row)",
                       "notification = Error",
                       "kill_sig = 1$(Step)",
                       "priority = $(v:0)",
                       "transfer_input_files = $(v)",
                       "retry_request_memory_max = 1$(Row)G",
                       "retry_request_memory_increase = 1$(Step)",
                       "request_memory = auto",
                       "request_gpu_memory = $(Row)G",
                       "concurrency_limits = c$(Row)"};
  const Texts queues = {"queue", "queue 3", "queue 2 v in 1 2", "queue v in 3 4"};
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random{seed};
    std::string text;
    for (int line = 1; line <= 16; ++line) {
      text += (line % 4 == 0 ? queues[random() % queues.size()] : lines[random() % lines.size()]) + '\n';
    }
    const SubmitFile file{text};
    const JobMaker maker = file.maker();
    std::vector<classad::Ad> jobs;
    std::set<std::string> names;
    for (std::uint32_t proc = 0; proc < maker.job_count(); ++proc) {
      for (const classad::Attribute& attribute : jobs.emplace_back(maker.make(proc)).attributes())
        names.insert(attribute.name);
    }
    for (const std::string& name : names) {
      const auto shown = [&](std::uint32_t proc) {
        return jobs.at(proc).find(name) ? classad::unparse(*jobs[proc].find(name)) : "absent";
      };
      for (std::uint32_t proc = 0; proc < jobs.size(); ++proc) {
        for (std::uint32_t other = proc + alike(maker, proc, {name}) - 1; other > proc; --other) {
          ASSERT_EQ(shown(proc), shown(other)) << name << " of jobs " << proc << " and " << other << " in\n"
                                               << text;
        }
      }
    }
  }
}

TEST(JobMaker, APlusLineWinsOverACommandThatVaries) {
  EXPECT_THAT(values("priority = $(Process)\nqueue\n+JobPrio = 9\nqueue 2", "JobPrio"),
              ElementsAre("0", "9", "9"));
  EXPECT_EQ(value("+Owner = \"root\"", "Owner"), "ada");
}

TEST(JobMaker, AnEmptyValueTakesACommandBack) {
  EXPECT_THAT(values("output = o\nqueue\noutput =\nqueue", "Out"), ElementsAre("o", "/dev/null"));
}

TEST(JobMaker, AQueueVariableHidesAMacroForOneStatement) {
  EXPECT_THAT(values("v = file\narguments = $(v)\nqueue v in a\nqueue", "Args"), ElementsAre("a", "file"));
}

TEST(JobMaker, RandomChoicesComeFromTheSeed) {
  const SubmitFile file{"initialdir = /$RANDOM_INTEGER(0,1000000000)\nlog = l\nqueue 2"};
  file.reading.sets[0].submission->set_seed(1);
  const Texts folders = file.values("Iwd");
  // Stored submissions must make the same jobs in every release.
  EXPECT_THAT(folders, ElementsAre("/694107178", "/734685803"));
  EXPECT_THAT(file.values("UserLog"), ElementsAre(folders[0] + "/l", folders[1] + "/l"));
}

TEST(JobMaker, RefusesAMalformedSubmission) {
  const auto make = [](auto spoil) {
    const SubmitFile file{"queue a, b from (1 2)"};
    spoil(*file.reading.sets[0].submission, *file.reading.sets[0].submission->mutable_batches(0));
    file.maker().make(0);
  };
  EXPECT_NO_THROW(make([](auto&, auto&) {}));
  EXPECT_ANY_THROW(make([](auto& set, auto&) { set.set_maker_version(99); }));
  EXPECT_ANY_THROW(make([](auto& set, auto&) { set.clear_batches(); }));
  EXPECT_ANY_THROW(make([](auto& set, auto&) { set.set_directory("relative"); }));
  EXPECT_ANY_THROW(make([](auto&, auto& batch) { batch.set_steps(0); }));
  EXPECT_ANY_THROW(make([](auto&, auto& batch) { batch.set_steps(max_jobs + 1); }));
  EXPECT_ANY_THROW(make([](auto&, auto& batch) { batch.mutable_fields()->pop_back(); }));
  EXPECT_ANY_THROW(make([](auto&, auto& batch) { batch.clear_fields(); }));
  EXPECT_ANY_THROW(SubmitFile{"queue"}.maker().make(1));
}

TEST(CommandSet, WordsAndItemsReachTheJobByteForByte) {
  const CommandSet set{.program = "/bin/my $(echo) ",
                       .arguments = {"", " 'a' \"b\" ", "$(Process) $$ #", "<{}>${}", "line\nbreak"},
                       .commands = {{"output", "$(Process).out"}, {"+Project", "\"x\""}},
                       .items = {"first", " $(Cluster) "},
                       .placeholder = "{}"};
  const JobMaker maker{std::make_shared<protocol::Submission>(to_submission(set)), {}};
  const classad::Ad job = maker.make(1);
  EXPECT_THAT(job_arguments(job), ElementsAre("", " 'a' \"b\" ", "$(Process) $$ #",
                                              "< $(Cluster) >$ $(Cluster) ", "line\nbreak"));
  EXPECT_EQ(*job.find("Cmd")->literal(), classad::Value{"/bin/my $(echo) "});
  EXPECT_EQ(*job.find("Out")->literal(), classad::Value{"1.out"});
  EXPECT_EQ(*job.find("Project")->literal(), classad::Value{"x"});
}

TEST(CommandSet, RefusesTooManyJobsAndZeroBytes) {
  EXPECT_THROW(to_submission({.program = "p", .items = {"a", "b"}, .count = max_jobs}), std::runtime_error);
  EXPECT_THROW(to_submission({.program = "p", .items = {std::string{"a\0b", 3}}}), std::runtime_error);
}

}  // namespace
}  // namespace roost::submit
