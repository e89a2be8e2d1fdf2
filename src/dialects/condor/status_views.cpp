#include "dialects/condor/status_views.h"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include <fmt/core.h>

#include "dialects/condor/terms.h"
#include "text/printable.h"

namespace roost::condor {
namespace {

constexpr std::string_view by_system = R"(strcat(Arch, "/", OpSys))";

constexpr auto state_sums = std::to_array<Sum>({
    {"Total", "1"},
    {"Owner", R"(State == "Owner")"},
    {"Claimed", R"(State == "Claimed")"},
    {"Unclaimed", R"(State == "Unclaimed")"},
    {"Matched", R"(State == "Matched")"},
    {"Preempting", R"(State == "Preempting")"},
    {" Drain", R"(State == "Drained")"},
    {"Backfill", R"(State == "Backfill")"},
    {"BkIdle", R"(State == "Unclaimed" && BackfillSlot =?= true)"},
});
constexpr std::array activity_sums{state_sums[0], state_sums[1], state_sums[3], state_sums[2], state_sums[5],
                                   state_sums[4], state_sums[6], state_sums[7], state_sums[8]};
constexpr auto size_sums = std::to_array<Sum>({
    {"Machines", "1"},
    {"Avail", R"(State == "Unclaimed" || State == "Claimed")"},
    {"     Memory", "Memory"},
    {"       Disk", "Disk"},
});
constexpr auto claim_sums = std::to_array<Sum>({{"Machines", "1"}});
constexpr auto scheduler_sums = std::to_array<Sum>({
    {" TotalRunningJobs", "TotalRunningJobs"},
    {"     TotalIdleJobs", "TotalIdleJobs"},
    {"     TotalHeldJobs", "TotalHeldJobs"},
});
constexpr auto submitter_sums = std::to_array<Sum>({
    {"RunningJobs", "RunningJobs"},
    {"  IdleJobs", "IdleJobs"},
    {"  HeldJobs", "HeldJobs"},
});

constexpr StatusView slots{R"(SELECT
  Name     WIDTH -18 FIT
  OpSys    WIDTH -10
  Arch     WIDTH -6 FIT
  State    WIDTH -9 FIT
  Activity FIT
  LoadAvg  AS LoadAv RIGHT FIT PRINTAS LOAD_AVG
  Memory   AS Mem WIDTH 4 FIT NOSUFFIX
  EnteredCurrentActivity AS "  ActvtyTime" PRINTAS ACTIVITY_TIME)",
                           by_system, state_sums};

constexpr StatusView machines{R"(SELECT
  Machine                   WIDTH -12 FIT
  OpSys                     AS Platform   WIDTH -12 FIT PRINTAS PLATFORM
  NumDynamicSlots           AS Slots      PRINTF "%4d "
  TotalCpus                 AS Cpus       PRINTF %4d
  TotalGPUs                 AS Gpus       PRINTF %4d
  TotalMemory / 1024.0      AS " TotalGb" PRINTF %8.2f
  Cpus                      AS FreCpu     PRINTF %6d
  Memory / 1024.0           AS " FreeGb " PRINTF %8.2f
  TotalLoadAvg / TotalCpus  AS CpuLoad    PRINTF %7.2f
  State == "Drained" ? (NumDynamicSlots == 0 ? "Di" : "Dr") : NumDynamicSlots == 0 ? "Ui" : Cpus == 0 ? "Cb" : "**" AS ST
  RecentJobStarts / 20.0    AS Jobs/Min   RIGHT PRINTF %8.2f OR _
  max(ChildMemory) / 1024.0 AS MaxSlotGb  RIGHT PRINTF %9.2f OR *)",
                              R"(strcat(Arch == "X86_64" ? "x64" : Arch, "/", OpSysAndVer ?: OpSys))",
                              state_sums};

constexpr StatusView claims{R"(SELECT
  Name          WIDTH -15 FIT
  OpSys         WIDTH -11
  Arch          WIDTH -6 FIT
  LoadAvg       AS LoadAv RIGHT FIT PRINTAS LOAD_AVG
  RemoteUser    WIDTH -20 FIT
  ClientMachine WIDTH -16)",
                            by_system, claim_sums};

constexpr StatusView states{R"(SELECT
  Name     WIDTH -12 FIT
  Cpus     AS Cpu RIGHT FIT
  Memory   AS " Mem " RIGHT FIT
  LoadAvg  AS LoadAv RIGHT FIT PRINTAS LOAD_AVG
  State    WIDTH -9 FIT
  EnteredCurrentState AS "  StateTime" WIDTH -12 PRINTAS ACTIVITY_TIME
  Activity AS Activ FIT
  EnteredCurrentActivity AS "  ActvtyTime" PRINTAS ACTIVITY_TIME)",
                            "Activity", activity_sums};

constexpr StatusView absentees{R"(SELECT
  Name          WIDTH -18 FIT
  OpSys         WIDTH -10
  Arch          WIDTH -6 FIT
  LastHeardFrom AS "Went Absent" PRINTAS DATE OR ?)",
                               by_system, claim_sums};

constexpr StatusView sizes{R"(SELECT
  Name    WIDTH -13 FIT
  OpSys   WIDTH -11
  Arch    WIDTH -6 FIT
  LoadAvg AS LoadAv RIGHT FIT PRINTAS LOAD_AVG
  Memory  WIDTH 8 FIT
  Disk    WIDTH 9 FIT)",
                           by_system, size_sums};

constexpr StatusView gpus{R"(SELECT
  Name                WIDTH -12 FIT
  State               AS ST PRINTAS ACTIVITY_CODE
  RemoteUser          AS User WIDTH -10 FIT OR _
  GPUs                RIGHT
  GPUs_GlobalMemoryMb AS GPU-Memory RIGHT PRINTAS READABLE_MB
  GPUs_DeviceName ?: "*" AS GPU-Name FIT)",
                          "Activity", activity_sums};

constexpr StatusView schedulers{R"(SELECT
  Name             WIDTH -15 FIT
  Machine          WIDTH -12 FIT
  TotalRunningJobs AS RunningJobs  RIGHT
  TotalIdleJobs    AS "  IdleJobs" RIGHT
  TotalHeldJobs    AS "  HeldJobs" RIGHT)",
                                "Name", scheduler_sums};

constexpr StatusView submitters{R"(SELECT
  Name        WIDTH -15 FIT
  Machine     WIDTH -12 FIT
  RunningJobs RIGHT
  IdleJobs    AS "  IdleJobs" RIGHT
  HeldJobs    AS "  HeldJobs" RIGHT)",
                                "Name", submitter_sums};

}  // namespace

const StatusView& status_view(const CommandLine& line) {
  if (line.has("schedd")) return schedulers;
  if (line.has("submitters")) return submitters;
  if (line.has("absent")) return absentees;
  if (line.has("compact")) return machines;
  if (line.has("gpus")) return gpus;
  if (line.has("state")) return states;
  if (line.has("server")) return sizes;
  return line.has("claimed") ? claims : slots;
}

std::string sums_text(const StatusView& view, std::span<const classad::Ad> ads) {
  using Row = std::vector<std::int64_t>;
  const classad::Expr label = classad::parse(view.sum_label);
  std::vector<classad::Expr> addends;
  for (const Sum& sum : view.sums) addends.push_back(classad::parse(sum.addend));

  std::map<std::string, Row> rows;
  Row total(addends.size());
  std::size_t label_width = 14;
  for (const classad::Ad& ad : ads) {
    const classad::Value value = classad::evaluate(label, context_of(ad));
    const std::string name = value.is_string() ? text::printable(*value.as_string()) : "?";
    label_width = std::max(label_width, name.size());
    Row& row = rows.try_emplace(name, addends.size()).first->second;
    for (std::size_t i = 0; i < addends.size(); ++i) {
      const std::int64_t amount = classad::evaluate(addends[i], context_of(ad)).as_integer().value_or(0);
      row[i] += amount;
      total[i] += amount;
    }
  }

  std::string text = "\n" + std::string(label_width, ' ');
  const auto add_line = [&](std::string_view name, const Row& row) {
    text += fmt::format("{:>{}}", name, label_width);
    for (std::size_t i = 0; i < row.size(); ++i)
      text += fmt::format(" {:{}}", row[i], view.sums[i].heading.size());
    text += '\n';
  };
  for (const Sum& sum : view.sums) text.append(" ").append(sum.heading);
  text += "\n\n";
  for (const auto& [name, row] : rows) add_line(name, row);
  text += '\n';
  add_line("Total", total);
  return text;
}

}  // namespace roost::condor
