#include "dialects/condor/renderers.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <vector>

#include <fmt/core.h>

#include "dialects/condor/flags.h"
#include "dialects/condor/terms.h"
#include "model/codes.h"
#include "text/calendar.h"
#include "text/nearest.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

using classad::Context;
using classad::Value;
using Cell = std::optional<std::string>;

Cell unless_empty(std::string text) { return text.empty() ? std::nullopt : Cell{std::move(text)}; }

double real_of(std::string_view attribute, const Context& context) {
  return classad::evaluate(attribute, context).as_real().value_or(0);
}

Cell duration(const Value& seconds, const Context&) {
  const auto count = seconds.as_integer();
  return count ? Cell{duration_cell(*count)} : std::nullopt;
}

Cell date(const Value& time, const Context&) {
  const std::int64_t seconds = time.as_integer().value_or(0);
  return seconds > 0 ? Cell{date_cell(seconds)} : std::nullopt;
}

/// By the ad's own clock where it has one, so that an ad from a file reads as it did when it was saved.
double seconds_since(double start, const Context& context) {
  double now = std::max(real_of("ServerTime", context), real_of("MyCurrentTime", context));
  if (now == 0) now = static_cast<double>(context.now);
  return start > 0 ? now - start : 0;
}

Cell time_since(const Value& start, const Context& context) {
  const auto seconds = start.as_real();
  return seconds ? duration(seconds_since(*seconds, context), context) : std::nullopt;
}

template <int Power>
Cell readable_size(const Value& amount, const Context&) {
  constexpr std::array units{"B ", "KB", "MB", "GB", "TB"};
  auto size = amount.as_real();
  if (!size) return std::nullopt;
  std::size_t unit = Power;
  for (; *size > 1024 && unit + 1 < units.size(); ++unit) *size /= 1024;
  return fmt::format("{:.1f} {}", *size, units[unit]);
}

Cell job_id(const Value&, const Context& job) {
  return fmt::format("{:4}.{:<3}", integer_of("ClusterId", job), integer_of("ProcId", job));
}

Cell owner(const Value&, const Context& job) { return unless_empty(string_of("Owner", job)); }

Cell dag_owner(const Value& value, const Context& job) {
  const std::string node = job.my->find("DAGManJobId") ? string_of("DAGNodeName", job) : "";
  return node.empty() ? owner(value, job)
                      : fmt::format("{:{}}|-{}", "",
                                    std::clamp<std::int64_t>(integer_of("DAGDepth", job), 1, 40), node);
}

Cell batch_name(const Value&, const Context& job) {
  const std::string name = string_of("JobBatchName", job);
  return name.empty() ? fmt::format("ID: {}", integer_of("ClusterId", job)) : name;
}

template <std::size_t Size>
std::string name_of(const Value& code, const std::array<std::string_view, Size>& names) {
  const auto index = static_cast<std::size_t>(code.as_integer().value_or(0));
  return std::string{index < Size && !names[index].empty() ? names[index] : names[0]};
}

Cell status_letter(const Value& status, const Context&) {
  return name_of<8>(status, {"?", "I", "R", "X", "C", "H", ">", "S"});
}

Cell status_name(const Value& status, const Context&) {
  return name_of<8>(status,
                    {"Unknown", "Idle", "Running", "Removed", "Complet", "Held", "XFerOut", "Suspend"});
}

Cell universe(const Value& code, const Context&) {
  return name_of<14>(code, {"Unknown", "", "", "", "", "Vanilla", "", "Scheduler", "", "Grid", "Java",
                            "Parallel", "Local", "VM"});
}

double current_run_seconds(const Context& job) {
  const JobStatus status{integer_of("JobStatus", job)};
  const bool has_run = status == JobStatus::running || status == JobStatus::suspended;
  return has_run ? seconds_since(real_of("ShadowBday", job), job) : 0;
}

Cell current_run_time(const Value&, const Context& job) { return duration(current_run_seconds(job), job); }

Cell run_time(const Value&, const Context& job) {
  return duration(real_of("RemoteWallClockTime", job) + current_run_seconds(job), job);
}

Cell cpu_share(const Value&, const Context& job) {
  const double seconds = real_of("CommittedTime", job);
  if (seconds <= 0) return std::nullopt;
  return fmt::format("{:.1f}", 100 * real_of("RemoteUserCpu", job) / seconds);
}

Cell memory_usage(const Value&, const Context& job) {
  const auto measured = classad::evaluate("MemoryUsage", job).as_real();
  return fmt::format("{:.1f}", measured ? *measured : real_of("ImageSize", job) / 1024);
}

std::string with_arguments(std::string program, const Context& job) {
  std::string arguments = string_of("Arguments", job);
  if (arguments.empty()) arguments = string_of("Args", job);
  if (!arguments.empty()) program.append(" ").append(arguments);
  return program;
}

Cell command(const Value&, const Context& job) { return with_arguments(string_of("Cmd", job), job); }

Cell description(const Value&, const Context& job) {
  if (const std::string own = string_of("JobDescription", job); !own.empty()) return "(" + own + ")";
  const std::string path = string_of("Cmd", job);
  return with_arguments(path.substr(path.rfind('/') + 1), job);
}

Cell remote_host(const Value&, const Context& job) { return unless_empty(string_of("RemoteHost", job)); }

Cell transfer_state(const Value&, const Context& job) {
  if (classad::is_true("TransferringInput", job)) return "transfer=in";
  return classad::is_true("TransferringOutput", job) ? Cell{"transfer=out"} : std::nullopt;
}

Cell slot_platform(const Value&, const Context& slot) {
  const std::string arch = string_of("Arch", slot);
  const std::string release = string_of("OpSysAndVer", slot);
  return fmt::format("{}/{}", arch == "X86_64" ? "x64" : arch,
                     release.empty() ? string_of("OpSys", slot) : release);
}

/// "Ui" for Unclaimed and Idle.
Cell activity_code(const Value&, const Context& slot) {
  return string_of("State", slot).substr(0, 1) + text::lower(string_of("Activity", slot).substr(0, 1));
}

Cell load_average(const Value& load, const Context&) {
  const auto number = load.as_real();
  return number ? Cell{fmt::format("{:.3f}", *number)} : std::nullopt;
}

/// The number in "$CondorVersion: 25.7.2 ... $".
Cell version_number(const Value& version, const Context&) {
  if (!version.is_string()) return std::nullopt;
  const auto words = text::split(*version.as_string(), " ");
  return words.size() > 1 ? Cell{words[1]} : std::nullopt;
}

struct NamedRenderer {
  std::string_view name;
  Renderer render;
};

constexpr auto renderers = std::to_array<NamedRenderer>({
    {"ACTIVITY_CODE", activity_code},
    {"ACTIVITY_TIME", time_since},
    {"BATCH_NAME", batch_name},
    {"BUFFER_IO_MISC", transfer_state},
    {"CONDOR_VERSION", version_number},
    {"CPU_TIME", run_time},
    {"CPU_UTIL", cpu_share},
    {"CURRENT_RUN_TIME", current_run_time},
    {"DAG_OWNER", dag_owner},
    {"DATE", date},
    {"ELAPSED_TIME", time_since},
    {"JOB_COMMAND", command},
    {"JOB_DESCRIPTION", description},
    {"JOB_ID", job_id},
    {"JOB_STATUS", status_letter},
    {"JOB_STATUS_RAW", status_name},
    {"JOB_UNIVERSE", universe},
    {"LOAD_AVG", load_average},
    {"MEMORY_USAGE", memory_usage},
    {"OWNER", owner},
    {"PLATFORM", slot_platform},
    {"QDATE", date},
    {"READABLE_BYTES", readable_size<0>},
    {"READABLE_KB", readable_size<1>},
    {"READABLE_MB", readable_size<2>},
    {"REMOTE_HOST", remote_host},
    {"RUNTIME", duration},
    {"TIME", duration},
});

}  // namespace

std::string duration_cell(std::int64_t seconds) {
  const std::int64_t s = std::max<std::int64_t>(seconds, 0);
  return fmt::format("{:3}+{:02}:{:02}:{:02}", s / 86400, s / 3600 % 24, s / 60 % 60, s % 60);
}

std::string date_cell(std::int64_t seconds) {
  const std::time_t time = seconds;
  std::tm local{};
  if (!::localtime_r(&time, &local)) return "    ???    ";
  return fmt::format("{:2}/{:<2} {:02}:{:02}", local.tm_mon + 1, local.tm_mday, local.tm_hour, local.tm_min);
}

std::string title_time(std::int64_t seconds) { return text::calendar_time("%m/%d/%y %T", seconds * 1000); }

Renderer find_renderer(std::string_view name) {
  std::vector<std::string_view> names;
  for (const NamedRenderer& renderer : renderers) {
    if (text::equal_ignoring_case(renderer.name, name)) return renderer.render;
    names.push_back(renderer.name);
  }
  const auto meant = text::nearest(name, names);
  throw UsageError{fmt::format("PRINTAS has no function {}{}", text::printable(name),
                               meant ? fmt::format("; did you mean {}?", *meant) : "")};
}

}  // namespace roost::condor
