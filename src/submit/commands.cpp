#include "submit/commands.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "macro/table.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

using enum Type;
using enum Support;

constexpr auto commands = std::to_array<Command>({
    // The program.
    {"universe", "JobUniverse"},
    {"executable", "Cmd"},
    {"shell"},
    {.name = "arguments", .aliases = "args arguments2"},
    {.name = "environment", .aliases = "environment2"},
    {"env"},
    {.name = "getenv", .aliases = "get_env"},
    {.name = "initialdir", .aliases = "Iwd initial_dir job_iwd"},
    {.name = "input", .aliases = "stdin"},
    {.name = "output", .aliases = "stdout"},
    {.name = "error", .aliases = "stderr"},
    {"append_output", "AppendOutput", boolean},
    {"log", "UserLog"},
    {"dagman_log", "DAGManNodesLog"},
    {.name = "machine_count", .aliases = "MachineCount node_count NodeCount"},
    {"skip_filechecks"},
    {"remote_initialdir", "RemoteIwd", Type::text},
    {"coresize", "CoreSize", integer, full, "core_size"},
    {"stack_size", "StackSize", expression, unenforced},
    {"primary_unix_group", "PrimaryUnixGroup", Type::text, unenforced},
    {"want_job_networking", "WantJobNetworking", boolean, unenforced},

    // Labels.
    {"batch_name", "JobBatchName", label},
    {"batch_id", "JobBatchId", label},
    {"description", "JobDescription", Type::text},
    {"job_set_name", "JobSetName", label},
    {"dag_node_name", "DAGNodeName", Type::text},
    {"submit_event_notes", "SubmitEventNotes", Type::text},
    {"submit_event_user_notes", "SubmitEventUserNotes", Type::text},
    {"accounting_group", "AccountingGroup"},
    {"accounting_group_user", "AcctGroupUser"},

    // Matching.
    {"request_cpus", "RequestCpus"},
    {"request_memory", "RequestMemory"},
    {"request_disk", "RequestDisk"},
    {"request_GPUs", "RequestGPUs"},
    {"request_gpu_memory", "RequestMemoryPerGPU"},
    {"requirements"},
    {"rank", "Rank", expression, full, "preferences"},
    {"priority", "JobPrio", integer, full, "prio"},
    {"image_size", "ImageSize", kib},
    {"require_gpus", "RequireGPUs"},
    {"gpus_minimum_capability", "GPUsMinCapability"},
    {"gpus_maximum_capability", "GPUsMaxCapability"},
    {"gpus_minimum_memory", "GPUsMinMemory"},
    {"gpus_minimum_runtime", "GPUsMinRuntime"},
    {"cuda_version", "CUDAVersion", ruled, unenforced},
    {"retry_request_memory", "RetryRequestMemory"},
    {"retry_request_memory_increase"},
    {"retry_request_memory_max", "MaxRequestMemory"},
    {"concurrency_limits", "ConcurrencyLimits"},
    {"concurrency_limits_expr", {}, ruled, unenforced},
    {"nice_user", "NiceUser"},
    {"max_materialize", "JobMaterializeLimit", integer},
    {"max_idle", "JobMaterializeMaxIdle", integer, full, "materialize_max_idle"},
    {"max_jobs_per_machine", "MaxJobsPerMachine"},
    {"batch_queue", "BatchQueue", label},
    {"next_job_start_delay", "NextJobStartDelay", expression, unenforced},
    {"job_machine_attrs", "JobMachineAttrs", Type::text, unenforced},
    {"job_machine_attrs_history_length", "JobMachineAttrsHistoryLength", integer, unenforced},
    {"match_list_length", "LastMatchListLength", integer, unenforced},

    // File transfer.
    {"should_transfer_files", "ShouldTransferFiles"},
    {"when_to_transfer_output", "WhenToTransferOutput"},
    {"transfer_executable", "TransferExecutable"},
    {"transfer_input_files", "TransferInputFiles"},
    {"transfer_output_files", "TransferOutputFiles"},
    {"transfer_output_remaps", "TransferOutputRemaps"},
    {"preserve_relative_paths", "PreserveRelativePaths", boolean},
    {"stream_input", "StreamIn", boolean},
    {"stream_output", "StreamOut", boolean},
    {"stream_error", "StreamErr", boolean},
    {"transfer_input", "TransferIn", boolean},
    {"transfer_output", "TransferOut", boolean},
    {"transfer_error", "TransferErr", boolean},
    {"erase_output_and_error_on_restart", "EraseOutputAndErrorOnRestart", boolean, unenforced},
    {"max_transfer_input_mb", "MaxTransferInputMB", expression, unenforced},
    {"max_transfer_output_mb", "MaxTransferOutputMB", expression, unenforced},
    {"skip_if_dataflow", "SkipIfDataflow", boolean, unenforced},
    {"copy_to_spool", "CopyToSpool", boolean, unenforced},
    {"encrypt_input_files", "EncryptInputFiles", list, unenforced},
    {"encrypt_output_files", "EncryptOutputFiles", list, unenforced},
    {"dont_encrypt_input_files", "DontEncryptInputFiles", list},
    {"dont_encrypt_output_files", "DontEncryptOutputFiles", list},
    {"encrypt_execute_directory", "EncryptExecuteDirectory", boolean, none},
    {"output_directory", "OutputDirectory", Type::text, none},
    {"output_destination", "OutputDestination", Type::text, none},
    {"public_input_files", "PublicInputFiles", list, none},
    {"transfer_plugins", "TransferPlugins", Type::text, none},
    {"checkpoint_exit_code", "SuccessCheckpointExitCode", integer, none},
    {"checkpoint_destination", "CheckpointDestination", Type::text, none},
    {"transfer_checkpoint_files", "TransferCheckpoint", list, unenforced},

    // Policy.
    {"hold"},
    {"max_retries", "JobMaxRetries"},
    {"retry_until"},
    {"success_exit_code", "JobSuccessExitCode"},
    {"on_exit_remove", "OnExitRemove"},
    {"on_exit_hold", "OnExitHold"},
    {"on_exit_hold_reason", "OnExitHoldReason", expression},
    {"on_exit_hold_subcode", "OnExitHoldSubCode", expression},
    {"periodic_hold", "PeriodicHold", expression},
    {"periodic_hold_reason", "PeriodicHoldReason", expression},
    {"periodic_hold_subcode", "PeriodicHoldSubCode", expression},
    {"periodic_release", "PeriodicRelease", expression},
    {"periodic_remove", "PeriodicRemove", expression},
    {"periodic_vacate", "PeriodicVacate", expression},
    {"leave_in_queue", "LeaveJobInQueue", expression},
    {"allowed_job_duration", "AllowedJobDuration", duration},
    {"allowed_execute_duration", "AllowedExecuteDuration", duration},
    {"job_max_vacate_time", "JobMaxVacateTime", duration},
    {"job_lease_duration", "JobLeaseDuration", duration},
    {"kill_sig", "KillSig"},
    {"remove_kill_sig", "RemoveKillSig", signal},
    {"hold_kill_sig", "HoldKillSig", signal},
    {"kill_sig_timeout", "KillSigTimeout", integer},
    // roost always removes gracefully, keeps no claims and preempts nothing.
    {"want_graceful_removal", "WantGracefulRemoval", expression},
    {"keep_claim_idle", "KeepClaimIdle", integer},
    {"max_job_retirement_time", "MaxJobRetirementTime", expression},
    {"run_as_owner", "RunAsOwner", boolean},
    {"noop_job", "IsNoopJob", expression, none},
    {"noop_job_exit_code", "NoopJobExitCode", expression, unenforced},
    {"noop_job_exit_signal", "NoopJobExitSignal", expression, unenforced},

    // Starting later.
    {"after", "RoostAfter"},
    {"after_any", "RoostAfterAny"},
    {"after_start", "RoostAfterStart"},
    {"after_failure", "RoostAfterFailure"},
    {"deferral_time", "DeferralTime"},
    {"deferral_window", "DeferralWindow", duration, unenforced, "cron_window"},
    {"deferral_prep_time", "DeferralPrepTime", duration, unenforced, "cron_prep_time"},
    {"cron_minute", "CronMinute", Type::text, none},
    {"cron_hour", "CronHour", Type::text, none},
    {"cron_day_of_month", "CronDayOfMonth", Type::text, none},
    {"cron_month", "CronMonth", Type::text, none},
    {"cron_day_of_week", "CronDayOfWeek", Type::text, none},

    // Mail and logs.
    {"notification", "JobNotification"},
    {"notify_on", "NotifyOn"},
    {"notify_command", "NotifyCommand"},
    {"notify_user", "NotifyUser", Type::text},
    {"email_attributes", "EmailAttributes", list},
    {"log_xml", "UserLogUseXML", boolean, unenforced},
    {"job_ad_information_attrs", "JobAdInformationAttrs", Type::text, unenforced},
    {"ulog_execute_attrs", "UserLogExecuteEventAttrs", Type::text, unenforced},
    {"starter_debug", "JobStarterDebug", Type::text, unenforced},
    {"starter_log", "JobStarterLog", Type::text, unenforced},
    {"manifest", {}, ruled, unenforced},
    {"manifest_dir", "ManifestDir", Type::text, unenforced},
    {"want_io_proxy", "WantIOProxy", boolean, unenforced},
    {"load_profile", "LoadProfile", boolean, unenforced},

    // Credentials.
    {"x509userproxy", {}, Type::text, unenforced},
    {"use_x509userproxy", {}, boolean, unenforced},
    {"use_scitokens", {}, Type::text, unenforced},
    {"scitokens_file", "ScitokensFile", Type::text, unenforced},
    {"use_oauth_services", "OAuthServicesNeeded", list, unenforced},
    {"rendezvousdir", {}, Type::text, unenforced},

    // Universes that roost cannot run.
    {"docker_image", "DockerImage"},
    {"docker_network_type", "DockerNetworkType", Type::text, unenforced},
    {"docker_pull_policy", "DockerPullPolicy", Type::text, unenforced},
    {"docker_override_entrypoint", "DockerOverrideEntrypoint", boolean, unenforced},
    {"container_image", "ContainerImage"},
    {"container_target_dir", "ContainerTargetDir", Type::text, unenforced},
    {"container_service_names", "ContainerServiceNames", Type::text, unenforced},
    {"container_is_common", "ContainerIsCommon", boolean, unenforced},
    {"transfer_container", "TransferContainer", boolean, unenforced},
    {"mount_under_scratch", "MountUnderScratch", Type::text, unenforced},
    {"grid_resource", "GridResource"},
    {"batch_project", "BatchProject", Type::text, unenforced},
    {"batch_runtime", "BatchRuntime", expression, unenforced},
    {"batch_extra_submit_args", "BatchExtraSubmitArgs", Type::text, unenforced},
    {"jar_files", "JarFiles", list, unenforced},
    {"java_vm_args", "JavaVMArgs", Type::text, unenforced},
    {"vm_type", "JobVMType"},
    {"vm_memory", "JobVMMemory"},
});

constexpr auto names = [] {
  std::array<std::string_view, commands.size()> all;
  std::ranges::transform(commands, all.begin(), &Command::name);
  return all;
}();

using Spellings = std::unordered_map<std::string_view, Spelling, macro::NameHash, macro::NameEqual>;

Spellings index_spellings() {
  Spellings spellings{2 * commands.size()};
  for (const Command& command : commands) {
    std::size_t rank = 0;
    const auto add = [&](std::string_view name) { spellings.emplace(name, Spelling{&command, rank++}); };
    add(command.name);
    if (!command.attribute.empty()) add(command.attribute);
    for (const std::string_view alias : text::split(command.aliases)) add(alias);
  }
  return spellings;
}

std::optional<std::string_view> after(std::string_view prefix, std::string_view name) {
  if (!text::starts_with_ignoring_case(name, prefix) || name.size() == prefix.size()) return std::nullopt;
  return name.substr(prefix.size());
}

}  // namespace

std::span<const Command> all_commands() { return commands; }

std::span<const std::string_view> command_names() { return names; }

std::optional<Spelling> find_command(std::string_view name) {
  static const Spellings spellings = index_spellings();
  const auto found = spellings.find(name);
  return found == spellings.end() ? std::nullopt : std::optional{found->second};
}

std::optional<std::string_view> custom_attribute(std::string_view macro) { return after("MY.", macro); }

std::optional<std::string_view> custom_resource(std::string_view macro) {
  const std::optional<std::string_view> resource = after("request_", macro);
  if (!resource || resource->size() < 2 || !text::is_letter(resource->front())) return std::nullopt;
  return resource->find('.') != std::string_view::npos || find_command(macro) ? std::nullopt : resource;
}

bool is_reserved(std::string_view attribute) {
  static constexpr std::string_view reserved[] = {"ClusterId", "ProcId", "GlobalJobId", "Owner",
                                                  "User",      "QDate",  "JobStatus",   "MyType"};
  return std::ranges::any_of(reserved, [&](auto name) { return text::equal_ignoring_case(name, attribute); });
}

bool is_foreign_command(std::string_view name) {
  static constexpr std::string_view prefixes[] = {"arc_",          "aws_", "azure_", "cloud_label_",
                                                  "delegate_job_", "ec2_", "gce_",   "gs_",
                                                  "s3_",           "vm_",  "xen_",   "jobset."};
  const std::string lower = text::lower(name);
  return std::ranges::any_of(prefixes, [&](auto prefix) { return lower.starts_with(prefix); }) ||
         lower.find("_oauth_") != std::string::npos || lower.ends_with("_container_port");
}

}  // namespace roost::submit
