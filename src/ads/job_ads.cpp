#include "ads/job_ads.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "ads/dependencies.h"
#include "ads/gangs.h"
#include "ads/overflow.h"
#include "ads/slot_ads.h"
#include "classad/effort.h"
#include "protocol/phases.h"
#include "protocol/submission.pb.h"
#include "text/strings.h"

namespace roost::ads {
namespace {

using classad::Ad;
using protocol::JobRecord;

std::int64_t seconds(std::int64_t millis) { return millis / 1000; }
double whole_seconds(std::int64_t millis) { return static_cast<double>(seconds(millis + 500)); }
std::int64_t status_number(protocol::Phase phase) {
  return static_cast<std::int64_t>(protocol::job_status(phase));
}

void show_status(Ad& ad, const JobRecord& record) {
  ad.set("JobStatus", status_number(record.phase()));
  ad.set("EnteredCurrentStatus", seconds(record.phase_since()));
  if (record.has_previous_phase()) ad.set("LastJobStatus", status_number(record.previous_phase()));
  if (protocol::job_status(record.phase()) == JobStatus::completed) {
    ad.set("CompletionDate", seconds(record.phase_since()));
    ad.set("CommittedTime", seconds(record.run().state().ended_at() - record.run().started_at() + 500));
  }
  if (!record.failed_on().empty()) ad.set(failed_on_nodes, text::join(record.failed_on(), ","));
  if (record.outlasted_ms() > 0) ad.set(outlasted_allocation, seconds(record.outlasted_ms() + 999));
  if (!record.release_reason().empty()) ad.set("ReleaseReason", record.release_reason());
  if (!record.remove_reason().empty()) ad.set("RemoveReason", record.remove_reason());
}

void show_hold(Ad& ad, const JobRecord& record) {
  if (!record.has_hold()) return;
  const std::string prefix = record.phase() == protocol::HELD ? "" : "Last";
  for (const char* name : {"HoldReason", "HoldReasonCode", "HoldReasonSubCode"}) {
    if (ad.find(name) != nullptr) ad.set(name, classad::Value{});  // The submission's, if it was on hold.
  }
  ad.set(prefix + "HoldReason", record.hold().reason());
  ad.set(prefix + "HoldReasonCode", record.hold().code());
  ad.set(prefix + "HoldReasonSubCode", record.hold().subcode());
  ad.set("NumHolds", std::int64_t{record.holds()});
}

void show_totals(Ad& ad, const JobRecord& record, const launch::Usage& latest) {
  ad.set("NumJobStarts", std::int64_t{record.starts()});
  ad.set("NumJobCompletions", std::int64_t{record.completions()});
  ad.set("RemoteWallClockTime", whole_seconds(record.wall_ms()));
  ad.set("CumulativeSuspensionTime", seconds(record.suspended_ms()));
  ad.set("RemoteUserCpu", whole_seconds(latest.user_cpu_ms()));
  ad.set("RemoteSysCpu", whole_seconds(latest.system_cpu_ms()));
  ad.set("ExitBySignal", record.exit().has_signal());
  if (record.exit().has_code()) ad.set("ExitCode", record.exit().code());
  if (record.exit().has_signal()) ad.set("ExitSignal", record.exit().signal());
  if (record.exit().core_dumped()) ad.set("JobCoreDumped", true);
}

void show_usage(Ad& ad, const JobRecord& record, const launch::Usage& latest) {
  const launch::Usage& total = record.total_usage();
  ad.set("CumulativeRemoteUserCpu", whole_seconds(total.user_cpu_ms()));
  ad.set("CumulativeRemoteSysCpu", whole_seconds(total.system_cpu_ms()));
  ad.set("BytesSent", static_cast<double>(total.bytes_in()));
  ad.set("BytesRecvd", static_cast<double>(total.bytes_out()));
  ad.set("BlockReadBytes", latest.bytes_read());
  ad.set("BlockWriteBytes", latest.bytes_written());
  ad.set("BlockReadKbytes", latest.bytes_read() / 1024);
  ad.set("BlockWriteKbytes", latest.bytes_written() / 1024);
  if (total.disk_kib() > 0) ad.set("DiskUsage", total.disk_kib());
  const std::int64_t peak_kib = std::max(total.peak_memory_kib(), latest.peak_memory_kib());
  if (peak_kib == 0) return;
  ad.set("ImageSize", peak_kib);
  ad.set("ResidentSetSize", peak_kib);
  ad.set("MemoryUsage", (peak_kib + 1023) / 1024);
}

/// The cards that the latest run has kept busy, on average.
classad::Expr gpu_load(const JobRecord& record, const launch::Usage& latest) {
  const launch::RunState& state = record.run().state();
  const auto busy_ms = static_cast<double>(latest.gpu_ms());
  if (busy_ms > 0 && state.exited_at() == 0 && protocol::has_live_run(record)) {
    return classad::parse(
        fmt::format("{:.3f} / max({{time() - {}, 1}})", busy_ms / 1000, seconds(state.executing_at())));
  }
  const std::int64_t end = state.exited_at() != 0 ? state.exited_at() : state.ended_at();
  return classad::Expr{busy_ms /
                       static_cast<double>(std::max<std::int64_t>(end - state.executing_at(), 1000))};
}

void show_gpu_usage(Ad& ad, const JobRecord& record, const launch::Usage& latest) {
  const std::int64_t peak_mib =
      std::max(record.total_usage().peak_gpu_memory_mib(), latest.peak_gpu_memory_mib());
  if (peak_mib == 0 && latest.gpu_ms() == 0 && amount_of(record.run().booked(), "GPUs") == 0) return;
  const classad::Expr load = gpu_load(record, latest);
  for (const char* name : {"GPUsUsage", "GPUsAverageUsage"}) ad.set(name, load);
  ad.set("GPUsMemoryUsage", peak_mib);
}

void show_gang(Ad& ad, const JobRecord& record) {
  std::string slots = slot_name(record.run());
  for (const protocol::Run& mate : record.mates()) slots += ',' + slot_name(mate);
  ad.set("AllRemoteHosts", slots);
  ad.set(protocol::has_live_run(record) ? "RemoteHosts" : "LastRemoteHosts", slots);
}

void show_run(Ad& ad, const JobRecord& record) {
  const protocol::Run& run = record.run();
  const bool is_live = protocol::has_live_run(record);
  ad.set("JobStartDate", seconds(record.first_started_at()));
  ad.set("JobCurrentStartDate", seconds(run.started_at()));
  if (run.state().executing_at() != 0)
    ad.set("JobCurrentStartExecutingDate", seconds(run.state().executing_at()));
  ad.set("JobRunCount", std::int64_t{record.starts()});
  ad.set("NumShadowStarts", std::int64_t{record.starts()});
  ad.set("TotalSuspensions", std::int64_t{record.suspensions()});
  ad.set("LastSuspensionTime", record.phase() == protocol::SUSPENDED ? seconds(record.phase_since()) : 0);
  ad.set(is_live ? "RemoteHost" : "LastRemoteHost", slot_name(run));
  ad.set("CurrentHosts", is_live ? ranks_of(record) : 0);
  if (!record.mates().empty()) show_gang(ad, record);
  if (is_live) {
    ad.set("ShadowBday", seconds(run.started_at()));
  } else {
    ad.set("LastRemoteWallClockTime", whole_seconds(run.state().ended_at() - run.started_at()));
  }
  for (const protocol::Resource& resource : run.booked()) {
    ad.set(resource.name() + "Provisioned", resource.amount());
    if (resource.part() > 0) ad.set(resource.name() + "Share", resource.part());
    if (!resource.ids().empty()) ad.set("Assigned" + resource.name(), text::join(resource.ids(), ","));
  }
}

}  // namespace

JobAds::JobAds(const protocol::SetInfo& set, std::shared_ptr<const protocol::Submission> submission)
    : set_{set}, submission_{std::move(submission)} {
  try {
    maker_.emplace(submission_, submit::SetIdentity{set.id(), set.owner(), from_millis(set.submitted_at())});
  } catch (const std::exception& error) {
    fault_ = error.what();
  }
}

const submit::JobMaker& JobAds::maker() const {
  if (!maker_) throw std::runtime_error{fault_};
  return *maker_;
}

/// One job that cannot be made must not keep anyone from listing or removing the rest.
submit::JobMaker::Run JobAds::as_submitted(std::uint32_t proc) const {
  try {
    return maker().make_run(proc);
  } catch (const std::exception& error) {
    Ad ad;
    ad.set("ClusterId", std::int64_t{set_.id()});
    ad.set("Owner", set_.owner());
    ad.set("QDate", seconds(set_.submitted_at()));
    ad.set(submit_error, error.what());
    return {std::move(ad), 1};
  }
}

void JobAds::renumber(Ad& ad, std::uint32_t proc) const {
  ad.set("ProcId", std::int64_t{proc});
  ad.set("GlobalJobId",
         fmt::format("{}#{}.{}#{}", set_.host(), set_.id(), proc, seconds(set_.submitted_at())));
}

Ad JobAds::ad(std::uint32_t proc, const JobRecord& record) const { return twins(proc, record).first; }

submit::JobMaker::Run JobAds::twins(std::uint32_t proc, const JobRecord& record) const {
  submit::JobMaker::Run twins = as_submitted(proc);
  Ad& ad = twins.first;
  for (const protocol::Attribute& edit : record.edits()) {
    classad::count_steps(edit.name().size() + edit.expression().size());
    try {
      ad.set(edit.name(), classad::parse(edit.expression()));
    } catch (const std::exception& error) {
      ad.set(submit_error, fmt::format("its edit of {} cannot be read: {}", edit.name(), error.what()));
    }
  }
  ad.set("User", fmt::format("{}@{}", set_.owner(), set_.host()));
  renumber(ad, proc);
  if (ad.find("FileSystemDomain") == nullptr) ad.set("FileSystemDomain", set_.host());
  ad.set("TotalSubmitProcs", std::int64_t{set_.job_count()});
  show_status(ad, record);
  show_hold(ad, record);
  const launch::Usage latest = usage_of(record);
  show_totals(ad, record, latest);
  if (record.has_run()) {
    show_usage(ad, record, latest);
    show_gpu_usage(ad, record, latest);
    show_run(ad, record);
  }
  return twins;
}

std::uint32_t JobAds::alike(const protocol::Stretch& stretch, std::uint32_t proc, const Ad& job,
                            std::vector<std::string> attributes) const {
  const std::uint32_t left = stretch.first() + stretch.count() - proc;
  if (left == 1 || !maker_) return left;
  if (job.find(submit_error) != nullptr) return 1;
  const Dependencies read = dependencies(job, std::move(attributes));
  const auto names_the_job = [](const std::string& name) {
    return text::equal_ignoring_case(name, "GlobalJobId");
  };
  if (read.is_open_ended || std::ranges::any_of(read.attributes, names_the_job)) return 1;
  return std::min(left, maker().alike(proc, read.attributes));
}

bool is_read_only(std::string_view attribute) {
  // clang-format off
  static constexpr std::string_view names[] = {
      "ClusterId", "ProcId", "GlobalJobId", "Owner", "User", "QDate", "JobUniverse", "MyType",
      "JobStatus", "LastJobStatus", "EnteredCurrentStatus", "CompletionDate", "ReleaseReason", "RemoveReason",
      "HoldReason", "HoldReasonCode", "HoldReasonSubCode", "NumHolds",
      "NumJobStarts", "NumJobCompletions", "NumShadowStarts", "JobRunCount", "TotalSuspensions",
      "RemoteWallClockTime", "CumulativeSuspensionTime", "RemoteUserCpu", "RemoteSysCpu",
      "ExitBySignal", "ExitCode", "ExitSignal", "JobStartDate", "JobCurrentStartDate", "RemoteHost", "LastRemoteHost",
      "RemoteHosts", "LastRemoteHosts", "AllRemoteHosts", "CurrentHosts", failed_on_nodes,
      outlasted_allocation};
  // clang-format on
  return std::ranges::any_of(names, [&](auto name) { return text::equal_ignoring_case(name, attribute); });
}

}  // namespace roost::ads
