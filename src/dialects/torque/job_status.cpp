#include "dialects/torque/job_status.h"

#include <algorithm>
#include <csignal>
#include <map>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/slot_ads.h"
#include "ads/streams.h"
#include "ads/values.h"
#include "client/nodes.h"
#include "client/reasons.h"
#include "dialects/posix/listing.h"
#include "dialects/torque/attributes.h"
#include "dialects/torque/holds.h"
#include "dialects/torque/resources.h"
#include "dialects/torque/surroundings.h"
#include "protocol/phases.h"
#include "submit/words.h"
#include "text/calendar.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

using launch::RunState;

/// Torque's exit statuses for a job that did not end by itself. One that a signal ended has 256 more than its
/// number.
constexpr int could_not_start = -1, over_memory = -10, over_walltime = -11, over_cpu_time = -12,
              signalled = 256;

/// Leaves out an attribute that has no value.
void add(Attributes& attributes, std::string name, std::string value) {
  if (!value.empty()) attributes.push_back({std::move(name), std::move(value)});
}

void add_time(Attributes& attributes, std::string name, std::int64_t seconds) {
  constexpr std::int64_t year_10000 = 253'402'300'800;
  if (seconds > 0)
    attributes.push_back({std::move(name), std::to_string(std::min(seconds, year_10000)), true});
}

std::string label(const ListedJob& job, const char* attribute, const char* otherwise = "") {
  std::string text = ads::string_of(job.row.ad, attribute);
  return text.empty() ? otherwise : text;
}

std::int64_t number(const ListedJob& job, const char* attribute) {
  return ads::integer_of(job.row.ad, attribute).value_or(0);
}

/// In seconds; 0 if there is none.
std::int64_t time_limit_of(const ListedJob& job) {
  for (const char* attribute : {"AllowedExecuteDuration", "AllowedJobDuration"}) {
    if (const std::int64_t seconds = number(job, attribute); seconds > 0) return seconds;
  }
  const protocol::Queue* queue = job.server.find_queue(job.queue());
  return queue == nullptr ? 0 : queue->time_limit_ms() / 1000;
}

/// The label is its owner's to write, and each name becomes that of an XML element.
bool is_resource_name(std::string_view name) {
  const auto is_fit = [](char c) { return text::is_letter(c) || text::is_digit(c) || c == '_' || c == '-'; };
  return !name.empty() && text::is_letter(name.front()) && std::ranges::all_of(name, is_fit);
}

/// What was typed after -l, and for the rest what the job's requests come to.
void add_resource_list(Attributes& attributes, const ListedJob& job) {
  ResourceList resources = from_label(label(job, attribute::resource_list));
  std::erase_if(resources, [](const auto& resource) { return !is_resource_name(resource.first); });
  const std::int64_t nodes = ads::gang_of(job.row.ad).size, gpus = number(job, "RequestGPUs");
  resources["nodect"] = std::to_string(nodes);
  resources.emplace("nodes", fmt::format("{}:ppn={}{}", nodes, cores_of(job) / nodes,
                                         gpus > 0 ? fmt::format(":gpus={}", gpus) : ""));
  if (const std::int64_t mib = number(job, "RequestMemory"); mib > 0)
    resources.emplace("mem", fmt::format("{}mb", std::min(mib, INT64_MAX / nodes) * nodes));
  if (const std::int64_t limit = time_limit_of(job); limit > 0)
    resources["walltime"] = posix::clock_text(limit);
  if (const std::int64_t limit = number(job, attribute::cpu_seconds); limit > 0)
    resources["cput"] = posix::clock_text(limit);
  for (auto& [name, value] : resources) add(attributes, "Resource_List." + name, std::move(value));
}

void add_resources_used(Attributes& attributes, const ListedJob& job) {
  const std::optional<TimeUsed> used = time_used_by(job);
  if (!used) return;
  const std::string memory = fmt::format("{}kb", ads::usage_of(job.row.record).peak_memory_kib());
  add(attributes, "resources_used.cput", posix::clock_text(used->cpu_seconds));
  add(attributes, "resources_used.mem", memory);
  add(attributes, "resources_used.vmem", memory);
  add(attributes, "resources_used.walltime", posix::clock_text(used->wall_seconds));
}

std::string hold_types_of(const ListedJob& job) {
  std::string types = holds_of(job.row);
  if (job.row.waits_for_others && types.find('s') == std::string::npos) types += 's';
  return types.empty() ? "n" : types;
}

std::string stream_of(const ListedJob& job, const char* attribute) {
  std::string path = ads::stream_path(job.row.ad, attribute);
  if (job.is_summary()) {
    const std::string suffix = fmt::format("-{}", job.row.tasks->task_of(job.row.first));
    if (path.ends_with(suffix)) path.resize(path.size() - suffix.size());
  }
  return fmt::format("{}:{}", job.row.set.host(), path);
}

/// "n1-gpu/0+n1-gpu/1"
std::string exec_gpus_of(const ListedJob& job) {
  std::vector<std::string> cards;
  for (int rank = 0; job.shows_run() && rank < ads::ranks_of(job.row.record); ++rank) {
    const protocol::Run& run = ads::run_of(job.row.record, rank);
    const protocol::Resource* booked = ads::find_resource(run.booked(), "GPUs");
    const client::NodeStatus* node =
        booked == nullptr ? nullptr : client::find_node(job.server.info, run.node());
    for (int index = 0; node != nullptr && index < node->node().cards_size(); ++index) {
      if (std::ranges::count(booked->ids(), node->node().cards(index).id()) > 0)
        cards.push_back(fmt::format("{}-gpu/{}", run.node(), index));
    }
  }
  return text::join(cards, "+");
}

/// The daemon gives nobody another user's variables, so theirs have only the three that are public.
std::string variable_list_of(const ListedJob& job) {
  const protocol::Submission& submission = job.row.ads.submission();
  const std::vector<std::string> own = submit::split_words(label(job, "Environment"));
  const std::string queue = job.queue();
  std::map<std::string_view, std::string_view> variables{
      {"PBS_O_HOST", job.row.set.host()}, {"PBS_O_QUEUE", queue}, {"PBS_O_WORKDIR", submission.directory()}};
  const auto take = [&](const auto& entries) {
    for (const std::string_view entry : entries) {
      const std::string_view name = entry.substr(0, entry.find('='));
      const bool is_of_the_run =
          name == sent_path || (name.starts_with("PBS_") && !name.starts_with("PBS_O_"));
      if (name != entry && !is_of_the_run) variables[name] = entry.substr(name.size() + 1);
    }
  };
  take(submission.environment());
  take(submission.command_line().environment());
  take(own);

  std::string torques, others;
  for (const auto& [name, value] : variables) {
    (name.starts_with("PBS_O_") ? torques : others)
        .append(",")
        .append(name)
        .append("=")
        .append(text::replace_all(value, ",", "\\,"));
  }
  return torques.substr(1) + others;
}

/// That limit is a rule for removing the job.
bool is_past_cpu_time(const ListedJob& job) {
  const std::int64_t limit = number(job, attribute::cpu_seconds);
  const std::optional<TimeUsed> used = time_used_by(job);
  return job.row.record.phase() == protocol::CANCELLED && limit > 0 && used && used->cpu_seconds >= limit;
}

int exit_status_of(const ListedJob& job) {
  if (is_past_cpu_time(job)) return over_cpu_time;
  const protocol::JobRecord& record = job.row.record;
  const RunState& state = record.run().state();
  const launch::Exit& exit = state.exit();
  if (record.phase() == protocol::CANCELLED) return signalled + (exit.has_signal() ? exit.signal() : SIGTERM);
  switch (state.interruption()) {
    case RunState::RUN_LIMIT:
    case RunState::EXECUTE_LIMIT: return over_walltime;
    case RunState::MEMORY_LIMIT: return over_memory;
    default: break;
  }
  const launch::Exit& own = record.has_exit() ? record.exit() : exit;
  if (own.has_signal()) return signalled + own.signal();
  return own.has_code() ? own.code() : could_not_start;
}

std::string why_it_ended(const ListedJob& job) {
  if (is_past_cpu_time(job)) return "Job exceeded its cput limit";
  const protocol::JobRecord& record = job.row.record;
  if (!record.remove_reason().empty()) return record.remove_reason();
  switch (record.run().state().interruption()) {
    case RunState::RUN_LIMIT:
    case RunState::EXECUTE_LIMIT: return "Job exceeded its walltime limit";
    case RunState::MEMORY_LIMIT: return "Job exceeded its memory limit";
    case RunState::DISK_LIMIT: return "Job exceeded its disk limit";
    default: return record.run().state().failure().message();
  }
}

void add_progress(Attributes& attributes, const ListedJob& job) {
  const protocol::JobRecord& record = job.row.record;
  if (job.is_summary()) return;
  if (job.state == 'C') add(attributes, "exit_status", std::to_string(exit_status_of(job)));
  const std::optional<TimeUsed> used = time_used_by(job);
  if (used) add_time(attributes, "start_time", record.run().started_at() / 1000);
  if (const std::int64_t limit = time_limit_of(job); used && limit > 0 && job.state != 'C')
    add(attributes, "Walltime.Remaining", std::to_string(limit - used->wall_seconds));
  if (record.starts() > 0) add(attributes, "start_count", std::to_string(record.starts()));
  if (job.state != 'C') return;
  add_time(attributes, "comp_time", record.phase_since() / 1000);
  if (used)
    add(attributes, "total_runtime", fmt::format("{:f}", static_cast<double>(record.wall_ms()) / 1000));
}

}  // namespace

Attributes condensed_attributes_of(const ListedJob& job) {
  Attributes attributes;
  add(attributes, "Job_Name", job.name());
  add(attributes, "Job_Owner", fmt::format("{}@{}", job.row.set.owner(), job.row.set.host()));
  add_resources_used(attributes, job);
  add(attributes, "job_state", {job.state});
  add(attributes, "queue", job.queue());
  return attributes;
}

Attributes requested_attributes_of(const ListedJob& job) {
  Attributes attributes;
  add(attributes, "Account_Name", label(job, attribute::account));
  add(attributes, "Checkpoint", label(job, attribute::checkpoint, "u"));
  add_time(attributes, "Execution_Time", number(job, "DeferralTime"));
  add(attributes, "Hold_Types", hold_types_of(job));
  add(attributes, "Priority", std::to_string(number(job, "JobPrio")));
  add(attributes, "Rerunable",
      label(job, attribute::rerunable) == "n" || job.row.set.is_interactive() ? "False" : "True");
  add_resource_list(attributes, job);
  return attributes;
}

Attributes attributes_of(const ListedJob& job) {
  const protocol::SetInfo& set = job.row.set;
  Attributes attributes = condensed_attributes_of(job);
  add(attributes, "server", job.server.name());
  add_time(attributes, "ctime", set.submitted_at() / 1000);
  add(attributes, "depend", label(job, attribute::depend));
  add(attributes, "Error_Path", stream_of(job, "Err"));
  add(attributes, "exec_host", exec_host_of(job));
  add(attributes, "exec_gpus", exec_gpus_of(job));
  if (set.is_interactive()) add(attributes, "interactive", "True");
  add(attributes, "Join_Path", label(job, attribute::join_path, "n"));
  add(attributes, "Keep_Files", label(job, attribute::keep_files, "n"));
  add(attributes, "Mail_Points", label(job, attribute::mail_points, "a"));
  add(attributes, "Mail_Users", label(job, "NotifyUser"));
  add_time(attributes, "mtime", std::max(job.row.record.phase_since(), set.submitted_at()) / 1000);
  add(attributes, "Output_Path", stream_of(job, "Out"));
  add_time(attributes, "qtime", set.submitted_at() / 1000);
  std::ranges::move(requested_attributes_of(job), std::back_inserter(attributes));
  add(attributes, "session_id", session_of(job));
  add(attributes, "Shell_Path_List", label(job, attribute::shell_path_list));
  add(attributes, "Variable_List", variable_list_of(job));
  add(attributes, "euser", set.owner());
  add(attributes, "queue_type", "E");
  add(attributes, "comment", comment_on(job));
  if (job.state != 'H' && job.state != 'W') add_time(attributes, "etime", set.submitted_at() / 1000);
  add(attributes, "submit_args", label(job, attribute::submit_args));
  if (job.id.task) add(attributes, "job_array_id", std::to_string(*job.id.task));
  if (job.is_summary()) {
    const std::int64_t limit = number(job, "JobMaterializeLimit");
    add(attributes, "job_array_request",
        job.row.tasks->text() + (limit > 0 ? fmt::format("%{}", limit) : ""));
  }
  add_progress(attributes, job);
  add(attributes, "fault_tolerant", "False");
  add(attributes, "job_radix", "0");
  add(attributes, "submit_host", set.host());
  add(attributes, "init_work_dir", label(job, attribute::init_work_dir));
  return attributes;
}

std::vector<std::string> ad_attributes_for_requests() {
  return {"RequestCpus",
          "RequestGPUs",
          "RequestMemory",
          ads::gang_size,
          "JobPrio",
          "AllowedJobDuration",
          "AllowedExecuteDuration",
          attribute::account,
          attribute::checkpoint,
          attribute::hold_types,
          attribute::rerunable,
          attribute::resource_list,
          attribute::cpu_seconds};
}

std::vector<std::string> ad_attributes_for_all() {
  std::vector<std::string> names = ad_attributes_for_requests();
  names.insert(names.end(), {"Iwd", "Out", "Err", "TransferOutputRemaps", "Environment", "NotifyUser"});
  return names;
}

std::int64_t cores_of(const ListedJob& job) {
  return std::clamp<std::int64_t>(number(job, "RequestCpus"), 1, INT32_MAX) * ads::gang_of(job.row.ad).size;
}

std::optional<TimeUsed> time_used_by(const ListedJob& job) {
  if (!job.shows_run()) return std::nullopt;
  const protocol::Run& run = job.row.record.run();
  const launch::Usage usage = ads::usage_of(job.row.record);
  const std::int64_t end =
      protocol::has_live_run(job.row.record) ? job.server.now_ms : run.state().ended_at();
  return TimeUsed{(usage.user_cpu_ms() + usage.system_cpu_ms()) / 1000, (end - run.started_at()) / 1000};
}

std::string exec_host_of(const ListedJob& job) {
  std::vector<std::string> hosts;
  for (int rank = 0; job.shows_run() && rank < ads::ranks_of(job.row.record); ++rank) {
    const protocol::Run& run = ads::run_of(job.row.record, rank);
    const std::int64_t cores = ads::amount_of(run.booked(), "Cpus");
    hosts.push_back(cores > 1 ? fmt::format("{}/0-{}", run.node(), cores - 1) : run.node() + "/0");
  }
  return text::join(hosts, "+");
}

std::string session_of(const ListedJob& job) {
  const int supervisor = job.shows_run() ? job.row.record.run().state().supervisor() : 0;
  return supervisor == 0 ? "" : std::to_string(supervisor);
}

std::string comment_on(const ListedJob& job) {
  const protocol::JobRecord& record = job.row.record;
  if (record.phase() == protocol::HELD) return "Job held: " + record.hold().reason();
  if (job.why_it_waits != nullptr && job.why_it_waits->obstacle().kind() != protocol::Obstacle::NONE)
    return "Not Running: " + client::obstacle_phrase(*job.why_it_waits, job.server.info);
  if (job.is_summary()) return "";
  if (std::string why = job.state == 'C' ? why_it_ended(job) : ""; !why.empty()) return why;
  return job.shows_run() ? text::calendar_time("Job started on %a %b %d at %H:%M", record.run().started_at())
                         : "";
}

}  // namespace roost::torque
