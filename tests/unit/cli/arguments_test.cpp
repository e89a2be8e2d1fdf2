#include "cli/arguments.h"

#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/command_set.h"
#include "cli/commands.h"
#include "temporary_folder.h"

namespace roost::cli {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Words = std::vector<std::string_view>;

submit::CommandSet jobs_of(const Words& words) {
  return to_command_set({run_command, words}, "/pool/output");
}

std::string line_of(const submit::CommandSet& set, std::string_view name) {
  const auto found = std::ranges::find(set.commands, name, &submit::CommandSet::Command::name);
  return found == set.commands.end() ? "(none)" : found->text;
}

TEST(Arguments, AValueMayFollowItsFlagOrBeAttached) {
  for (const Words& words :
       {Words{"--cpus", "4"}, {"--cpus=4"}, {"-c", "4"}, {"-c4"}, {"-c1", "--cpus", "4"}}) {
    EXPECT_EQ(Arguments(run_command, words).number("cpus", 1), 4);
  }
  EXPECT_EQ(Arguments(run_command, Words{"--priority", "-5"}).number("priority", -10), -5);
  EXPECT_EQ(Arguments(run_command, Words{"--name=--odd"}).value("name"), "--odd");
  EXPECT_EQ(Arguments(run_command, Words{"--time", "1h30m"}).duration("time"), 90min);
}

TEST(Arguments, NothingAfterTheProgramIsOurs) {
  const Arguments arguments{run_command, Words{"-w", "ls", "--help", "--", "--cpus", ""}};
  EXPECT_FALSE(arguments.wants_help());
  EXPECT_THAT(arguments.operands(), ElementsAre("ls", "--help", "--", "--cpus", ""));
}

TEST(Arguments, OtherCommandsTakeFlagsAfterOperands) {
  const Arguments arguments{logs_command, Words{"12", "-f", "13"}};
  EXPECT_TRUE(arguments.has("follow"));
  EXPECT_THAT(arguments.operands(), ElementsAre("12", "13"));
}

TEST(Arguments, AMistakeNamesItsFix) {
  const std::pair<Words, const char*> cases[] = {
      {{"--memroy", "1G", "true"}, "did you mean `--memory`"},
      {{"--mem=1G", "true"}, "did you mean `--memory`"},
      {{"--cores", "2", "true"}, "did you mean `--cpus`"},
      {{"-cpus", "2", "true"}, "did you mean `--cpus`"},
      {{"--gpu", "1", "true"}, "did you mean `--gpus`"},
      {{"--name", "--wait", "true"}, "--name needs a value"},
      {{"--wait=no", "true"}, "--wait takes no value"},
      {{"--cpus", "0", "true"}, "a whole number from 1"},
      {{"--cpus", "1.5", "true"}, "not `1.5`"},
      {{"--memory", "4", "true"}, "4M or 4G"},
      {{"--memory", "lots", "true"}, "such as 512M or 4G"},
      {{"--time", "30", "true"}, "30s, 30m or 30h"},
      {{"--time", "0s", "true"}, "a time such as"},
      {{"--resource", "fpga", "true"}, "a name and a whole number"},
      {{"--resource", "GPUs=1", "true"}, "with --gpus"},
      {{"--name", "12", "true"}, "taken for an id"},
      {{"--each", "a", "b", "echo"}, "put `--` between"},
      {{"--range", "1..2", "-o", "all.txt", "echo"}, "overwrite each other"},
      {{"echo a | wc"}, "sh -c 'echo a | wc'"},
      {{"A=1", "env"}, "begin the command with `env`"},
  };
  for (const auto& [words, fix] : cases) {
    EXPECT_THAT([&typed = words] { jobs_of(typed); }, ThrowsMessage<std::runtime_error>(HasSubstr(fix)));
  }
}

TEST(Commands, AnUnknownOneNamesTheNearest) {
  for (const auto& [typed, meant] :
       {std::pair{"qeueu", "queue"}, {"rm", "cancel"}, {"log", "logs"}, {"--verison", "--version"}}) {
    EXPECT_THAT([name = typed] { find_command(name); },
                ThrowsMessage<std::runtime_error>(HasSubstr(std::string{"`roost "} + meant + "`?")));
  }
}

TEST(Commands, EachHasExamplesAndNoFlagTwice) {
  for (const auto& [command, heading] : commands) {
    EXPECT_FALSE(command->examples.empty()) << command->name;
    std::set<std::string> spellings{"help", "h"};
    for (const Flag& flag : command->flags) {
      EXPECT_TRUE(spellings.emplace(flag.name).second) << flag.name;
      EXPECT_TRUE(flag.letter == 0 || spellings.emplace(1, flag.letter).second) << flag.name;
    }
  }
}

TEST(Run, RequestsAreInTheSubmitLanguagesUnits) {
  const auto set = jobs_of({"-m", "1.5G", "--disk", "2M", "-t", "2h", "--resource", "fpga=2", "true"});
  EXPECT_EQ(line_of(set, "request_memory"), "1536");
  EXPECT_EQ(line_of(set, "request_disk"), "2048");
  EXPECT_EQ(line_of(set, "allowed_execute_duration"), "7200");
  EXPECT_EQ(line_of(set, "request_fpga"), "2");
  EXPECT_EQ(line_of(set, "request_cpus"), "(none)");
}

TEST(Run, ItemsAreWordsAsTheyWereTyped) {
  const auto set = jobs_of({"--each", "[1,2]", "-3", "", "--range", "1..2", "--each=-x", "--", "echo"});
  EXPECT_THAT(set.items, ElementsAre("[1,2]", "-3", "", "1", "2", "-x"));
  EXPECT_THAT(set.arguments, ElementsAre("{}"));
}

TEST(Run, FileNamesTakeTheItemAndTheId) {
  const auto set = jobs_of({"--range", "1..2", "-o", "{}/{id}.txt", "echo"});
  EXPECT_EQ(line_of(set, "output"), "$(Item)/$(Cluster).$(Process).txt");
  EXPECT_EQ(line_of(set, "error"), "/pool/output/$(Cluster).$(Process).err");
}

TEST(Run, TheProgramIsTheFirstOnThePathThatCanRun) {
  const TemporaryFolder folder;
  folder.write("plain/tool", "");
  folder.write("folder/tool/inside", "");
  std::filesystem::permissions(folder.write("bin/tool", ""), std::filesystem::perms::owner_all);
  EXPECT_EQ(find_program("tool", folder / "plain" + ":" + folder / "folder" + ":" + folder / "bin"),
            folder / "bin/tool");
  EXPECT_THROW(find_program("tool", folder / "plain"), std::runtime_error);
}

}  // namespace
}  // namespace roost::cli
