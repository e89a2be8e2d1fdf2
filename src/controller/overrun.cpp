#include "controller/overrun.h"

#include <algorithm>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "ads/values.h"
#include "controller/commands.h"
#include "controller/interactive.h"

namespace roost::controller {
namespace {

using launch::RunState;

std::int64_t in_mib(std::int64_t kib) { return (kib + 1023) / 1024; }

// The wording is HTCondor's.
protocol::Hold out_of_time(HoldCode code, std::string_view limit, std::int64_t milliseconds) {
  const std::int64_t seconds = milliseconds / 1000;
  const std::string hours = seconds < 3600 ? "" : fmt::format("{}:", seconds / 3600);
  return make_hold(code, fmt::format("The job exceeded allowed {} duration of {}{:02}:{:02}", limit, hours,
                                     seconds / 60 % 60, seconds % 60));
}

/// A job that was stopped has not shown what it needs, so this is a generous step and no estimate.
std::string advice(std::string_view command, std::int64_t limit_mib, std::int64_t peak_mib,
                   std::int64_t most_mib) {
  const std::int64_t next_mib =
      std::min(std::max({limit_mib * 2, peak_mib * 3 / 2, std::int64_t{16}}), most_mib);
  if (next_mib <= std::max(limit_mib, peak_mib)) return "This machine has no more to give";
  return fmt::format("Try {} = {}M", command, next_mib);
}

protocol::Hold out_of_memory(const protocol::Run& run, const protocol::Node& node) {
  const std::int64_t limit = in_mib(run.confinement().memory_kib());
  const std::int64_t peak = in_mib(run.state().usage().peak_memory_kib());
  std::int64_t most = ads::amount_of(node.resources(), "Memory");
  if (node.all_runs_memory_mib() > 0) most = std::min(most, node.all_runs_memory_mib());
  std::string reason;
  if (run.state().interruption() == RunState::MEMORY_LIMIT) {
    reason = fmt::format("The job ran out of memory: its limit was {} MiB, and its peak {} MiB. {}", limit,
                         peak, advice("request_memory", limit, peak, most));
  } else if (limit == 0) {
    reason =
        fmt::format("The machine ran out of memory, and the job had requested none. Its peak was {} MiB. {}",
                    peak, advice("request_memory", ads::amount_of(run.booked(), "Memory"), peak, most));
  } else {
    reason = fmt::format(
        "The machine ran out of memory while the job was within its limit of {} MiB, with a peak of {} MiB. "
        "Release it to try again",
        limit, peak);
  }
  return make_hold(HoldCode::out_of_resources, std::move(reason), static_cast<int>(HoldSubcode::memory));
}

protocol::Hold out_of_disk(const protocol::Run& run, const protocol::Node& node) {
  const std::int64_t limit_kib = run.confinement().disk_kib(), used_kib = run.state().usage().disk_kib();
  const std::int64_t most = ads::amount_of(node.resources(), "Disk") / 1024;
  return make_hold(
      HoldCode::out_of_resources,
      fmt::format("The job ran out of scratch disk: its limit was {} KiB, and it used {} KiB. {}", limit_kib,
                  used_kib, advice("request_disk", in_mib(limit_kib), in_mib(used_kib), most)),
      static_cast<int>(HoldSubcode::disk));
}

}  // namespace

std::optional<protocol::Hold> hold_for_overrun(const protocol::Run& run, const protocol::Node& node) {
  switch (run.state().interruption()) {
    case RunState::RUN_LIMIT: return out_of_time(HoldCode::run_limit_exceeded, "job", run.limits().run_ms());
    case RunState::EXECUTE_LIMIT:
      return out_of_time(HoldCode::execute_limit_exceeded, "execute", run.limits().execute_ms());
    case RunState::MEMORY_LIMIT:
    case RunState::MACHINE_OUT_OF_MEMORY: return out_of_memory(run, node);
    case RunState::DISK_LIMIT: return out_of_disk(run, node);
    case RunState::PROCESS_LIMIT:
      return make_hold(HoldCode::out_of_resources,
                       fmt::format("The job had more than its limit of {} processes and threads. Each CPU "
                                   "that it requests allows {}",
                                   run.confinement().processes(), node.processes_per_cpu()));
    default: return std::nullopt;
  }
}

bool ends_job(const protocol::Hold& overrun, const classad::Ad& job) {
  const bool is_of_time = HoldCode{overrun.code()} != HoldCode::out_of_resources;
  return is_interactive(job) ||
         ads::integer_of(job, is_of_time ? "TimeLimitEnds" : "MemoryLimitEnds").value_or(0) != 0;
}

}  // namespace roost::controller
