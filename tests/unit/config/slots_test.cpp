#include "config/loading.h"
#include "text/strings.h"

namespace roost::config {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// "S 2 4000 25% a": static or partitionable, CPUs, memory, disk, and then the other resources that it has.
std::string layout(std::string_view text) {
  std::vector<std::string> slots;
  for (const Slot& slot : settings(text).slots) {
    std::string& line = slots.emplace_back(fmt::format("{} {} {} {:.0f}%", slot.is_partitionable ? 'P' : 'S',
                                                       slot.resources[0].count, slot.resources[1].count,
                                                       slot.disk_share * 100));
    for (const Resource& other : std::span{slot.resources}.subspan(2)) {
      if (other.count > 0)
        line += " " + (other.ids.empty() ? std::to_string(other.count) : text::join(other.ids, ","));
    }
  }
  return text::join(slots, " | ");
}

TEST(Slots, TheMachineIsDividedAsTheFileSays) {
  const Case cases[] = {
      {"", "P 4 16000 100%"},
      {"NUM_CPUS = 0", "P 0 16000 100%"},
      {"NUM_SLOTS = 0", ""},
      {"NUM_SLOTS = 2", "P 2 8000 50% | P 2 8000 50%"},
      {"NUM_CPUS = 2\nSLOT_TYPE_0_PARTITIONABLE = false", "S 1 8000 50% | S 1 8000 50%"},
      {"NUM_CPUS = 2\nuse FEATURE : StaticSlots", "S 1 8000 50% | S 1 8000 50%"},
      {"use FEATURE : PartitionableSlot(1, cpus=3)", "P 3 16000 100%"},
      {"NUM_SLOTS = 1\nNUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = 100%\nSLOT_TYPE_1_PARTITIONABLE = True",
       "P 4 16000 100%"},
      {"SLOT_TYPE_1 = cpus=2\nNUM_SLOTS_TYPE_1 = 0", "P 4 16000 100%"},
      {"NUM_SLOTS_TYPE_10 = 2\nSLOT_TYPE_2 = cpus=2, memory=25%\nNUM_SLOTS_TYPE_2 = 1",
       "S 2 4000 33% | S 1 6000 33% | S 1 6000 33%"},
      {"MACHINE_RESOURCE_GPUs = a b c\nMACHINE_RESOURCE_seats = 4\nNUM_SLOTS = 2",
       "P 2 8000 50% a,b 2 | P 2 8000 50% c 2"},
      {"MACHINE_RESOURCE_GPUs = 3\nSLOT_TYPE_1 = gpus=0\nSLOT_TYPE_2 = GPUs=2\nSLOT_TYPE_3 = auto\n"
       "NUM_SLOTS_TYPE_1 = 1\nNUM_SLOTS_TYPE_2 = 1\nNUM_SLOTS_TYPE_3 = 1",
       "S 1 5333 33% | S 1 5333 33% 0,1 | S 1 5333 33% 2"},
  };
  for (const auto& [given, expected] : cases) EXPECT_EQ(layout(given), expected) << given;
}

TEST(Slots, ATypeHasManyForms) {
  const Case cases[] = {
      {"1/4", "S 1 4000 25%"},
      {"50%", "S 2 8000 50%"},
      {"1%", "S 1 160 1%"},
      {"AUTO", "S 4 16000 100%"},
      {"c=1, r=25%, d=1/2, s=25%", "S 1 4000 50%"},
      {"cpus=1, 25%", "S 1 4000 25%"},
      {"25%, cpu=3", "S 3 4000 25%"},
      {"Cpus = 2 mem = 4 GB disk = auto # half", "S 2 4096 100%"},
      {"cpus=$(NUM_CPUS) - 1, memory=$(MEMORY)/2,", "S 3 8000 100%"},
      {"disk=1G\nDISK = 4G", "S 4 16000 25%"},
  };
  for (const auto& [given, expected] : cases) {
    EXPECT_EQ(layout(fmt::format("NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = {}", given)), expected) << given;
  }
}

TEST(Slots, AnAttributeIsTheSlotsOrItsTypesOrTheMachines) {
  const Settings read = settings(
      "NUM_SLOTS_TYPE_1 = 2\nNUM_SLOTS_TYPE_2 = 1\nSTARTD_ATTRS = Kind\nKind = 0\nSLOT_TYPE_1_Kind = 1\n"
      "slot2_kind = 2\nSLOT3_STARTD_ATTRS = Fast\nFast = true\nSLOT_TYPE_2_START = Owner == \"ann\"");
  EXPECT_THAT(read.machine_attributes, ElementsAre(MachineAttribute{"Kind", "0"}));
  EXPECT_THAT(read.slots[0].attributes, ElementsAre(MachineAttribute{"Kind", "1"}));
  EXPECT_THAT(read.slots[1].attributes, ElementsAre(MachineAttribute{"Kind", "2"}));
  EXPECT_THAT(read.slots[2].attributes,
              ElementsAre(MachineAttribute{"Start", "Owner == \"ann\""}, MachineAttribute{"Fast", "true"}));
  EXPECT_THAT(load("STARTD_ATTRS = Cpus\nCpus = 64").settings.machine_attributes, IsEmpty());
}

TEST(Slots, ALayoutThatCannotBeIsAnErrorAtItsPlace) {
  const Case cases[] = {
      {"NUM_SLOTS = 12",
       "1:13: the slots need 12 CPUs, and the machine has 4 CPUs; lower NUM_SLOTS, or raise NUM_CPUS"},
      {"NUM_SLOTS = 1000000000", "must be at most 4096"},
      {"NUM_SLOTS_TYPE_1 = 3\nSLOT_TYPE_1 = memory=1G, cpus=2", "2:31: the slots need 6 CPUs"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = memory=100%\nNUM_SLOTS_TYPE_2 = 1",
       "3:20: the slots need 16001 MiB"},
      {"NUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1 = disk=60%", "need 120% of the disk"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = gpus=1", "raise MACHINE_RESOURCE_GPUs"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = memroy=100",
       "2:15: the machine has no resource `memroy`; did you mean `Memory`?"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = cpus=two", "2:20: cpus must be a whole number"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = cpus=0", "needs at least 1 CPU"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = cpus=1, c=2", "Cpus is given twice"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = cpus=", "`cpus` has no value"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = 2", "is not a share of the machine"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = 150%", "more than 100%"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = disk=1G", "or set DISK"},
      {"SLOT1_START = Owner = 1", "in SLOT1_Start"},
  };
  expect_errors(cases);
}

TEST(Slots, ALineThatReachesNoSlotDrawsAWarning) {
  const Case cases[] = {
      {"STARTD_EXPRS = Fast\nSLOT3_Fast = true",
       "2:1: SLOT3_Fast has no effect: there is no slot 3, since the machine has 1 slot; set NUM_SLOTS = 3"},
      {"SLOT12_START = true", "set NUM_SLOTS = 12 and NUM_CPUS = 12"},
      {"NUM_SLOTS_TYPE_1 = 2\nSLOT3_START = true", "raise NUM_SLOTS_TYPE_1"},
      {"SLOT_TYPE_1 = cpus=2", "set NUM_SLOTS_TYPE_1"},
      {"SLOT1_Fast = true", "list Fast in STARTD_ATTRS"},
      {"STARTD_ATTRS = Fast\nFast = false\nSLOT1_Fats = true", "did you mean SLOT1_Fast?"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1_PARTIONABLE = true", "did you mean SLOT_TYPE_1_PARTITIONABLE?"},
      {"NUM_SLOT_TYPE_1 = 1", "did you mean NUM_SLOTS_TYPE_1?"},
      {"NUM_SLOTS_TYPE_1 = 1\nNUM_SLOTS = 4", "since NUM_SLOTS_TYPE_1 is set"},
      {"NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = fpgas=0", "declare it with MACHINE_RESOURCE_fpgas"},
      {"SLOT1_Memory = 100", "cannot be set for one slot"},
      {"SLOT1_USER = nobody", "has no effect in roost"},
      {"STARTD_ATTRS = Memory", "roost sets `Memory` itself"},
  };
  expect_warnings(cases);
}

}  // namespace
}  // namespace roost::config
