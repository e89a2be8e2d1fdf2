#include <cstdlib>

#include <gmock/gmock.h>

#include "submit/commands.h"
#include "submit/stated.h"
#include "submit/submit_file.h"

namespace roost::submit {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Case {
  std::string lines, attribute, expected;
};

void expect(const std::vector<Case>& cases) {
  for (const auto& [lines, attribute, expected] : cases)
    EXPECT_EQ(value(lines, attribute), expected) << lines;
}

TEST(Commands, EveryNameStandsForOneCommand) {
  for (const Command& command : all_commands()) {
    EXPECT_EQ(find_command(command.name)->command, &command) << command.name;
    if (command.attribute.empty()) continue;
    EXPECT_EQ(find_command(command.attribute)->command, &command) << command.attribute;
  }
}

TEST(Rules, Defaults) {
  expect({{"", "RequestCpus", "1"},
          {"", "RequestMemory", "128"},
          {"", "RequestDisk", "1024"},
          {"", "RequestGPUs", "undefined"},
          {"", "ShouldTransferFiles", "IF_NEEDED"},
          {"", "JobStatus", "1"}});
}

TEST(Rules, HTCondorsOlderWordsAreTaken) {
  expect({{"should_transfer_files = ALWAYS", "ShouldTransferFiles", "YES"},
          {"should_transfer_files = never", "ShouldTransferFiles", "NO"},
          {"when_to_transfer_output = ALWAYS", "WhenToTransferOutput", "ON_EXIT_OR_EVICT"},
          {"arguments2 = \"a 'b c'\"", "Arguments", "a 'b c'"}});
}

TEST(Rules, AFullPathStartsInTheJobsFolder) {
  EXPECT_THAT(values("f = in\ninitialdir = /run$(Process)\narguments = $Ff(f)\nqueue 2", "Args"),
              ElementsAre("/run0/in", "/run1/in"));
  EXPECT_EQ(value("d = run\ninitialdir = $Ff(d)\narguments = $Ff(d)", "Args"),
            value("initialdir = run", "Iwd") + "/run");
}

TEST(Rules, SizesAndTimes) {
  expect({{"request_memory = 2 GiB", "RequestMemory", "2048"},
          {"request_memory = 512K", "RequestMemory", "1"},
          {"request_disk = 1.5g", "RequestDisk", "1572864"},
          {"request_cpus = 3\nrequest_memory = RequestCpus * 100", "RequestMemory", "300"},
          {"allowed_job_duration = 1h30m", "AllowedJobDuration", "5400"},
          {"allowed_execute_duration = 60 * 3", "AllowedExecuteDuration", "180"}});
}

TEST(Rules, ACommentIsDroppedWhereItCannotBeData) {
  expect({{"request_cpus = 4  # it's enough", "RequestCpus", "4"},
          {"gb = 4  # per job\nrequest_memory = $(gb)GB", "RequestMemory", "4096"},
          {"universe = local # for now", "JobUniverse", "12"},
          {"+Tag = \"a # b\" # why", "Tag", "a # b"},
          {"x = a # b\n+Tag = \"$(x)\" # $INT(broken)", "Tag", "a # b"},
          {"arguments = \"a '# b'\" # why", "Arguments", "a '# b'"},
          {"batch_name = \"fit\" # why", "JobBatchName", "fit"},
          {"arguments = a # b", "Args", "a # b"},
          {"output = a # b", "Out", "a # b"}});
}

TEST(Rules, ArgumentsAndEnvironment) {
  expect({{R"(arguments = "a 'b c' ""d"" 'it''s' ''")", "Arguments", R"(a 'b c' "d" 'it''s' '')"},
          {R"(arguments = a   \"b\" 'c)", "Args", R"(a "b" 'c)"},
          {"arguments = a", "Arguments", "undefined"},
          {"shell = echo 'a' | wc", "Arguments", "-c 'echo ''a'' | wc'"},
          {"environment = B=2 3; A=1", "Environment", "A=1 'B=2 3'"},
          {"env = my-conda-env", "Environment", ""}});
}

TEST(Rules, RetriesBecomeAnExitPolicy) {
  const auto leaves = [](const std::string& lines, int code, int completions) {
    return value(lines + "\n+ExitCode = " + std::to_string(code) +
                     "\n+NumJobCompletions = " + std::to_string(completions),
                 "OnExitRemove") == "true";
  };
  EXPECT_FALSE(leaves("max_retries = 1", 3, 1));
  EXPECT_TRUE(leaves("max_retries = 1", 3, 2));
  EXPECT_TRUE(leaves("retry_until = 3", 3, 1));
  EXPECT_TRUE(leaves("retry_until = ExitCode > 2 ? true : false", 3, 1));
  EXPECT_FALSE(leaves("success_exit_code = 3", 0, 2));
}

TEST(Rules, RequirementsAskForWhatIsRequested) {
  const auto fits = [](const std::string& lines, std::string_view machine) {
    const classad::Ad job = SubmitFile{lines + "\nqueue"}.maker().make(0);
    classad::Ad slot = *classad::parse(machine).literal_ad();
    slot.set("Memory", 1000);
    slot.set("Disk", 10000);
    return classad::is_true("Requirements", {.my = &job, .target = &slot});
  };
  EXPECT_TRUE(fits("request_gpus = 0", "[]"));
  EXPECT_FALSE(fits("request_gpus = 1", "[]"));
  EXPECT_FALSE(fits("request_memory = 1001", "[]"));
  EXPECT_FALSE(fits("request_seats = 2", "[Seats = 1]"));
  EXPECT_FALSE(fits("+RequestSeats = 2", "[Seats = 1]"));
  EXPECT_TRUE(fits("+RequestedBy = 2", "[]"));
  EXPECT_FALSE(fits("requirements = A || B\nrequest_cpus = 2", "[A = true; Cpus = 1]"));
  EXPECT_TRUE(fits("request_gpus = 1\ngpus_minimum_memory = 8G", "[GPUs = 1]"));
  EXPECT_TRUE(fits("request_gpus = 0.5", "[GPUs = 1]"));
  EXPECT_FALSE(fits("request_gpu_memory = 8G", "[GPUs = 0]"));
}

TEST(Rules, ACardIsSharedByFractionOrByMemory) {
  expect(
      {{"request_GPUs = 0.5\n+Percent = int(RequestGPUs * 100)", "Percent", "50"},
       {"request_GPUs = 1", "RequireGPUs", "undefined"},
       {"request_gpu_memory = 8G", "RequestMemoryPerGPU", "8192"},
       {"request_gpu_memory = 8G", "RequestGPUs", "1"},
       {"request_gpu_memory = 0", "RequestGPUs", "undefined"},
       {"request_gpu_memory = 8G\nrequest_GPUs = 2", "RequestGPUs", "2"},
       {"+RequestMemoryPerGPU = 100", "RequestGPUs", "1"},
       {"request_gpu_memory = 1G\ngpus_minimum_capability = 8\n+Capability = 7.5", "RequireGPUs", "false"}});
}

TEST(Rules, AutoMemoryIsNoStatedAmount) {
  expect({{"request_memory = Auto  # learn", "AutoMemory", "true"},
          {"request_memory = auto", "RequestMemory", "128"},
          {"request_memory = auto\n+RequestMemory = 5", "AutoMemory", "undefined"},
          {"request_memory = auto\nretry_request_memory = 1G", "RetryRequestMemory", "undefined"}});
  const SubmitFile file{"queue request_memory in AUTO 1G"};
  EXPECT_FALSE(is_stated(file.maker(), 0, "request_memory"));
  EXPECT_TRUE(is_stated(file.maker(), 1, "request_memory"));
}

TEST(Rules, MemoryRetriesClimbAsInHTCondor) {
  const auto climb = [](const std::string& lines) {
    classad::Ad job = SubmitFile{"request_memory = 1G\n" + lines + "\nqueue"}.maker().make(0);
    std::vector<std::int64_t> requests{1024};
    while (true) {
      const classad::Value ladder = classad::evaluate("RetryRequestMemory", {.my = &job});
      const auto is_more = [&](const classad::Value& rung) { return rung.as_integer() > requests.back(); };
      const auto next = std::ranges::find_if(*ladder.as_list(), is_more);
      if (next == ladder.as_list()->end() || requests.size() == 5) return requests;
      job.set("RequestMemory", requests.emplace_back(next->as_integer().value_or(0)));
    }
  };
  const std::string increase = "retry_request_memory_increase = ";
  EXPECT_THAT(climb("retry_request_memory = 2 GB, 4096"), ElementsAre(1024, 2048, 4096));
  EXPECT_THAT(climb("retry_request_memory = 2G, min({RequestMemory * 2, 5000})"),
              ElementsAre(1024, 2048, 4096, 5000));
  EXPECT_THAT(climb("retry_request_memory_max = 3G"), ElementsAre(1024, 3072));
  EXPECT_THAT(climb(increase + "1G"), ElementsAre(1024, 2048));
  EXPECT_THAT(climb(increase + "MY.RequestMemory * 3"), ElementsAre(1024, 3072));
  EXPECT_THAT(climb(increase + "1G\nretry_request_memory_max = 2500"), ElementsAre(1024, 2048, 2500));
  EXPECT_THAT(climb(increase + "RequestMemory * 4\nretry_request_memory_max = 16 GB"),
              ElementsAre(1024, 4096, 16384));
  EXPECT_THAT(climb(increase + "1G\nretry_request_memory = 8G"), ElementsAre(1024, 8192));
}

TEST(Rules, ASubmissionKeepsOnlyTheVariablesThatItsJobsAskFor) {
  ::setenv("LAB_DATA", "/data", 1);
  ::setenv("LAB_KEY", "secret", 1);
  const SubmitFile named{"arguments = $ENV(LAB_DATA)\nqueue"};
  EXPECT_THAT(named.reading.sets[0].submission->environment(), IsEmpty());
  EXPECT_THAT(named.reading.sets[0].submission->macro_environment(), ElementsAre("LAB_DATA=/data"));

  const SubmitFile shared{"getenv = lab_*, !*KEY\nqueue 2"};
  EXPECT_THAT(shared.reading.sets[0].submission->environment(), ElementsAre("LAB_DATA=/data"));
  EXPECT_THAT(shared.reading.sets[0].submission->macro_environment(), IsEmpty());

  const SubmitFile differing{"queue getenv in LAB_DATA false"};
  EXPECT_THAT(differing.reading.sets[0].submission->environment(), IsEmpty());
  EXPECT_THAT(differing.values("Environment"), ElementsAre("LAB_DATA=/data", ""));
}

TEST(Rules, AFaultIsMarkedWhereItWasTyped) {
  EXPECT_THAT(refusal("limit = 4 *\nrank = 1\nrequest_memory = ($(limit))\nqueue"),
              AllOf(HasSubstr("job.sub:2: error"), HasSubstr("limit = 4 *\n      |           ^")));
  EXPECT_THAT(refusal("arguments = \"a 'b\"\nqueue"), HasSubstr("\"a 'b\"\n      |                ^"));
  EXPECT_THAT(refusal("a = $(b)\nb = $(a)\noutput = $(a)\nqueue"),
              AllOf(HasSubstr("job.sub:3"), HasSubstr("a -> b -> a")));
  EXPECT_THAT(refusal("queue hold in maybe no"),
              AllOf(HasSubstr("job.sub:2"), HasSubstr("where hold is `maybe`")));
}

TEST(Rules, AFaultNamesTheLikelyFix) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"universe = vanila", "`vanilla`"},
      {"should_transfer_files = IF NEEDED", "`IF_NEEDED`"},
      {"request_memory = \"4GB\"", "leave out the quotes"},
      {"request_memory = 4 gigs", "`1.5G`"},
      {"request_cpus = 4 cores", "the number alone"},
      {"requirements = $(site) && true", "which make it ` && true`"},
      {"request_cpus = -1", "0 or more"},
      {"request_memory = atuo", "did you mean `auto`?"},
      {"request_GPUs = 1/2", "`0.5`"},
      {"request_GPUs = 50%", "`0.5`"},
      {"request_GPUs = 8G", "`request_gpu_memory = 8G`"},
      {"request_gpu_memory = auto", "only request_memory"},
      {"request_GPUs = 1\ngpus_minimum_capability = sm_86", "`8.6`"},
      {"retry_request_memory = 4G, 2G", "larger than the one before"},
      {"retry_request_memory = 2G 4G", "`2G, 8G`"},
      {"retry_request_memory_increase = MemoryUsage * 2", "`RequestMemory * 2`"},
      {"transfer_input = a.txt, b.txt", "`transfer_input_files`"},
      {"arguments = \u201ca b\u201d", "curly quote"},
      {"arguments = --name \"a b\"", "group with single ones"},
      {"+Image = /images/a.sif", "\"/images/a.sif\""},
      {"environment = \"HOME\"", "getenv"},
      {"transfer_output_remaps = \"a b\"", "name = new_name"},
      {"universe = parallel", "machine_count = 1"},
      {"should_transfer_files = NO\ntransfer_input_files = a", "should_transfer_files = YES"},
  };
  for (const auto& [lines, fix] : cases) EXPECT_THAT(refusal(lines + "\nqueue"), HasSubstr(fix)) << lines;
}

}  // namespace
}  // namespace roost::submit
