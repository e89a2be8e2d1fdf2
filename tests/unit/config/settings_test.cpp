#include "config/settings.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "config/loading.h"
#include "os/file.h"
#include "text/strings.h"

namespace roost::config {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

TEST(Settings, AnEmptyFileGivesTheWholeMachine) {
  const Settings empty = settings("");
  EXPECT_EQ(empty.cpus, 4);
  EXPECT_EQ(empty.memory_mib, 16000);
  EXPECT_EQ(empty.disk_kib, std::nullopt);
  EXPECT_THAT(empty.resources, IsEmpty());
  EXPECT_EQ(empty.start, "True");
  EXPECT_EQ(settings("NUM_CPUS =").cpus, 4);
}

TEST(Settings, AreReadAsPeopleSaveThem) {
  const Settings saved = settings(
      "\xef\xbb\xbfnum_cpus = 08 # of 12\r\n\r\nMemory = 1.5 GiB\t# RAM\r\nDISK = 2t\r\nKILLING_TIMEOUT = "
      "2m\r\n"
      "EXECUTE = /scratch/a#1 # fast\r\nSTART = Owner != \"a # b\" # note\r\n");
  EXPECT_EQ(saved.cpus, 8);
  EXPECT_EQ(saved.memory_mib, 1536);
  EXPECT_EQ(saved.disk_kib, std::int64_t{2} << 30);
  EXPECT_EQ(saved.vacate_time, 120s);
  EXPECT_EQ(saved.execute, "/scratch/a#1");
  EXPECT_EQ(saved.start, "Owner != \"a # b\"");
}

TEST(Settings, NumbersMayBeExpressions) {
  EXPECT_EQ(settings("ALL = 8 # cores\nNUM_CPUS = $(ALL) - 2").cpus, 6);
  EXPECT_EQ(settings("NUM_CPUS = $(NUM_CPUS) * 0.9").cpus, 3);
  EXPECT_EQ(settings("MEMORY = $(DETECTED_MEMORY) / 2").memory_mib, 8000);
  EXPECT_EQ(settings("STARTD.NUM_CPUS = 0").cpus, 0);
}

TEST(Settings, AResourceIsACountOrIds) {
  EXPECT_THAT(settings("machine_resource_GPUs = CUDA0, CUDA1 # two\nMACHINE_RESOURCE_seats = 2 * 3\n"
                       "MACHINE_RESOURCE_ports = 0 1\nMACHINE_RESOURCE_card = \"3\"\nMACHINE_RESOURCE_none =")
                  .resources,
              ElementsAre(Resource{"GPUs", 2, {"CUDA0", "CUDA1"}}, Resource{"seats", 6, {}},
                          Resource{"ports", 2, {"0", "1"}}, Resource{"card", 1, {"3"}}));
}

TEST(Settings, BothListsGiveTheMachineAttributes) {
  EXPECT_THAT(settings("STARTD_ATTRS = Site\nSTARTD_EXPRS = $(STARTD_EXPRS) \\\n  Fast site\n"
                       "Site = \"lab\"\nFast = true # SSD")
                  .machine_attributes,
              ElementsAre(MachineAttribute{"Site", "\"lab\""}, MachineAttribute{"Fast", "true"}));
}

TEST(Settings, AValueOfTheWrongKindIsAnErrorAtItsPlace) {
  const Case cases[] = {
      {"NUM_CPUS = four", "1:12: NUM_CPUS must be a whole number, not `four`"},
      {"NUM_CPUS = \"4\"", "leave out the quotes"},
      {"NUM_CPUS = 2.5", "must be a whole number"},
      {"N = -1\nNUM_CPUS = $(N)", "1:5: NUM_CPUS must be at least 0"},
      {"MEMORY = 16,384", "must be a size"},
      {"MEMORY = 15.5", "did you mean `15.5G`?"},
      {"MEMORY = $(DETECTED_MEMORY) - 2G", "an expression takes no units"},
      {"MEMORY = DETECTED_MEMORY / 2", "write the macro as `$(DETECTED_MEMORY)`"},
      {"MEMORY = 4\u00a0G", "1:11: this is a no-break space"},
      {"COUNT_HYPERTHREAD_CPUS = maybe", "must be true or false"},
      {"EXECUTE = ~/scratch", "must be an absolute path"},
      {"PERIODIC_EXPR_INTERVAL = 0", "must be at least 1"},
      {"START = Owner = \"a\"", "1:15: in START"},
      {"MACHINE_RESOURCE_GPUs = a, b, a", "1:31: the id `a` is listed twice"},
      {"MACHINE_RESOURCE_GPUs = 0-3", "there are no ranges"},
      {"MACHINE_RESOURCE_scratch = 4G", "takes no unit"},
      {"MACHINE_RESOURCE_Cpus = 4", "set NUM_CPUS"},
  };
  expect_errors(cases);
}

TEST(Settings, ALineWithoutEffectDrawsOneWarningAndTheRestCounts) {
  const Case cases[] = {
      {"NUM_CPU = 2",
       "1:1: `NUM_CPU` is not a setting, and no other line refers to it; did you mean NUM_CPUS?"},
      {"MACHINE_RESORCE_x = 2", "did you mean MACHINE_RESOURCE_x?"},
      {"NUM_GPUS = 2", "did you mean MACHINE_RESOURCE_GPUs?"},
      {"HasScratch = true", "list it in STARTD_ATTRS"},
      {"request_memory = 4G", "belongs in a submit file"},
      {"ROOST_HOME = /x", "set it in the shell"},
      {"SHADOW.NUM_CPUS = 2", "no effect with this prefix; write NUM_CPUS"},
      {"TOOL.MACHINE_RESOURCE_x = 2", "no effect with this prefix"},
      {"NUM_CPUS = 2\nSTARTD.NUM_CPUS = 3", "since STARTD.NUM_CPUS is set at"},
      {"KILLING_TIMEOUT = 2\nMachineMaxVacateTime = 3", "since MachineMaxVacateTime is set at"},
      {"ARCH = X86_64", "is a built-in macro"},
      {"use FEATURE : GANGLIA", "has no effect in roost"},
      {"STARTD_ATTRS = Fast", "`Fast` has no value"},
      {"START = regex(\"a\", Owner)", "did you mean `regexp`?"},
      {"EXECUTE = $(LOCAL_DIR)/execute", "1:11: `LOCAL_DIR` is not defined"},
      {"DISK = $(DETECTED_MEMROY)", "did you mean $(DETECTED_MEMORY)?"},
      {"MACHINE_RESOURCE_x = 2 seats", "read as two ids"},
  };
  expect_warnings(cases);
}

TEST(Settings, HelpersAndTemplatesDrawNoWarning) {
  EXPECT_EQ(settings("use ROLE : Personal\nuse FEATURE : GPUs\nBIG = true\nSPARE = 1\n"
                     "if $(BIG)\nNUM_CPUS = 8 - $(SPARE)$(MORE:)\nendif")
                .cpus,
            7);
}

TEST(Settings, TheManualHasTheSameTable) {
  const auto code = [](std::string_view text) {
    return text.empty() ? "" : fmt::format("`{}`", text::replace_all(text, "|", "\\|"));
  };
  std::string table = "| Setting | Type | Default | Meaning |\n|---|---|---|---|\n";
  for (const Setting& setting : all_settings()) {
    table += fmt::format("| {}{}{} | {} | {} | {} |\n", code(setting.name),
                         setting.other_name.empty() ? "" : " or ", code(setting.other_name), setting.type,
                         code(setting.default_text), setting.description);
  }
  const std::string manual = os::read_file(ROOST_SOURCE_DIR "/docs/configuration.md");
  EXPECT_TRUE(manual.find(table + "\n") != std::string::npos) << "docs/configuration.md must hold:\n"
                                                              << table;
}

}  // namespace
}  // namespace roost::config
