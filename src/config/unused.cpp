#include "config/unused.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "config/built_in.h"
#include "config/settings.h"
#include "macro/expand.h"
#include "macro/reader.h"
#include "macro/reference.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::config {
namespace {

using macro::backquoted;

struct Foreign {
  /// Shell patterns.
  std::string_view names;
  std::string_view remark;
};

constexpr Foreign foreign_settings[] = {
    {"CONDOR_HOST COLLECTOR_* NETWORK_* BIND_ALL_INTERFACES *_PORT *LOWPORT *HIGHPORT CCB_* ENABLE_IPV[46] "
     "FLOCK_* PRIVATE_NETWORK_* DEFAULT_DOMAIN_NAME NO_DNS TCP_FORWARDING_HOST UPDATE_INTERVAL SHARED_PORT_*",
     "LISTEN opens the controller to nodes, and `roost join` tells each node where that is"},
    {"SEC_* ALLOW_* DENY_* HOSTALLOW_* HOSTDENY_* *UID_DOMAIN CONDOR_IDS TRUST_DOMAIN QUEUE_SUPER_USERS "
     "STARTER_ALLOW_RUNAS_OWNER SLOT*_USER",
     "jobs run as their owners, and ADMIN_GROUP names the administrators"},
    {"DAEMON_LIST DC_DAEMON_LIST MASTER_* START_MASTER START_DAEMONS RELEASE_DIR BIN SBIN LIB LIBEXEC",
     "one daemon does all the work, and starts when it is needed"},
    {"LOCAL_DIR LOG LOCK RUN SPOOL HISTORY *_LOG *_DEBUG MAX_HISTORY_*",
     "`roost doctor` says where state and logs are kept, and MAX_HISTORY_JOBS bounds the history"},
    {"MODIFY_REQUEST_EXPR_* *CONSUMPTION_* *SLOT_WEIGHT MAX_SLOT_TYPES SLOTS_CONNECTED_* "
     "SLOT_TYPE_*_BACKFILL",
     "jobs book exactly what they request, or all of a static slot"},
    {"PREEMPT* SUSPEND CONTINUE KILL WANT_SUSPEND WANT_VACATE RANK IS_OWNER MAXJOBRETIREMENTTIME "
     "NEGOTIATOR_CONSIDER_PREEMPTION",
     "the machine never suspends or preempts a running job"},
    {"CLAIM_WORKLIFE NEGOTIATOR_* SCHEDD_INTERVAL JOB_START_* DEDICATEDSCHEDULER UNUSED_CLAIM_TIMEOUT "
     "DEFRAG_*",
     "jobs start as soon as they fit, in the order of fair share"},
    {"DEFAULT_PRIO_FACTOR NICE_USER_PRIO_FACTOR GROUP_* MAX_JOBS_RUNNING",
     "SHARE and SHARE_<user> set weights and caps"},
    {"MACHINE_RESOURCE_INVENTORY_* MACHINE_RESOURCE_NAMES GPU_DISCOVERY_EXTRA ENVIRONMENT_*ASSIGNED* "
     "OFFLINE_MACHINE_RESOURCE_*",
     "MACHINE_RESOURCE_<name> alone declares a resource"},
    {"RESERVED_DISK RESERVED_SWAP MAX_NUM_CPUS DETECTED_CPUS_LIMIT",
     "NUM_CPUS, MEMORY and DISK say what jobs may book"},
    {"CONDOR_ADMIN MAIL", "mail goes only to those who ask for it, through the program that SENDMAIL names"},
    {"FILESYSTEM_DOMAIN SYSTEM_PERIODIC_* WANT_HOLD* JOB_DEFAULT_* JOB_TRANSFORM_* SUBMIT_ATTRS SUBMIT_EXPRS "
     "SUBMIT_REQUIREMENT* APPEND_* MAX_JOBS_* USER_JOB_WRAPPER JOB_RENICE_INCREMENT MOUNT_UNDER_SCRATCH "
     "*CGROUP* *CPU_AFFINITY STARTD_CRON_* SCHEDD_CRON_* DAGMAN_* DOCKER* SINGULARITY* RUNBENCHMARKS "
     "QUEUE_SUPER_USER* QUEUE_ALL_USERS_TRUSTED QUEUE_CLEAN_INTERVAL ARC_GAHP_* OMP_THREAD_LIMIT",
     "it is not supported"},
};

/// HTCondor's settings that have the form of QUEUE_<name> or <name>_LIMIT.
constexpr std::string_view lookalikes[] = {"QUEUE_SUPER_USERS",        "QUEUE_SUPER_USER_MAY_IMPERSONATE",
                                           "QUEUE_ALL_USERS_TRUSTED",  "QUEUE_CLEAN_INTERVAL",
                                           "DETECTED_CPUS_LIMIT",      "ARC_GAHP_COMMAND_LIMIT",
                                           "OMP_THREAD_LIMIT",         "CGROUP_MEMORY_LIMIT",
                                           "CGROUP_LOW_MEMORY_LIMIT",  "CGROUP_HARD_MEMORY_LIMIT",
                                           "CGROUP_SOFT_MEMORY_LIMIT", "MACHINE_RESOURCE_NAMES"};

/// What people write in roost.conf that belongs elsewhere, or has quite another name.
constexpr Foreign misplaced_names[] = {
    {"REQUEST_* REQUESTCPUS REQUESTMEMORY REQUESTDISK REQUESTGPUS EXECUTABLE ARGUMENTS UNIVERSE REQUIREMENTS "
     "ENVIRONMENT GETENV INITIALDIR INPUT OUTPUT ERROR PRIORITY MAX_RETRIES TRANSFER_* SHOULD_TRANSFER_FILES "
     "PERIODIC_HOLD PERIODIC_RELEASE PERIODIC_REMOVE ON_EXIT_*",
     "this belongs in a submit file"},
    {"ROOST_HOME CONDOR_CONFIG NO_COLOR", "this is a variable of the environment: set it in the shell"},
    {"GPU GPUS NUM_GPU NUM_GPUS CUDA_VISIBLE_DEVICES", "did you mean MACHINE_RESOURCE_GPUs?"},
    {"CORES NUM_CORES THREADS", "did you mean NUM_CPUS?"},
    {"QUEUE QUEUES PARTITION PARTITION_*", "a queue is a line such as `QUEUE_gpu = nodes=gpu* max_time=2h`"},
    {"JOB_LEASE_DURATION LEASE LEASE_DURATION", "did you mean JOB_DEFAULT_LEASE_DURATION?"},
    {"PORT BIND ADDRESS", "did you mean LISTEN?"},
    {"NODES NODEFILE NODE_LIST PBS_NODEFILE", "did you mean NODES_FILE?"},
    {"RAM", "did you mean MEMORY?"},
};

/// Resources that no ordinary request books.
constexpr Foreign misnamed_resources[] = {
    {"MACHINE_RESOURCE_GPU MACHINE_RESOURCE_GUPS MACHINE_RESOURCE_NGPU* MACHINE_RESOURCE_NUM_GPU*",
     "did you mean MACHINE_RESOURCE_GPUs?"},
    {"MACHINE_RESOURCE_CPU MACHINE_RESOURCE_NCPU* MACHINE_RESOURCE_NUM_CPU*", "did you mean NUM_CPUS?"},
};

std::optional<std::string_view> look_up(std::span<const Foreign> groups, std::string_view name) {
  const std::string wanted = text::upper(name);
  for (const Foreign& group : groups) {
    for (const std::string_view pattern : text::split(group.names)) {
      if (::fnmatch(std::string{pattern}.c_str(), wanted.c_str(), 0) == 0) return group.remark;
    }
  }
  return std::nullopt;
}

/// `QUEUE_gpu` for `QEUE_gpu`, and `matlab_LIMIT` for `matlab_LIMT`.
std::optional<std::string> nearest_member(std::string_view name, std::string_view family) {
  const std::size_t open = family.find('<');
  if (open == std::string_view::npos || (open != 0 && !family.ends_with('>'))) return std::nullopt;
  const std::string_view fixed = open == 0 ? family.substr(family.find('>') + 1) : family.substr(0, open);
  for (std::size_t cut = 1; cut < std::min<std::size_t>(name.size(), 100); ++cut) {
    if (name[open == 0 ? cut : cut - 1] != '_' && !(text::is_digit(name[cut]) && family.ends_with("<n>")))
      continue;
    const std::string_view typed = open == 0 ? name.substr(cut) : name.substr(0, cut);
    const std::size_t slips = text::edit_distance(typed, fixed);
    if (slips == 0 || slips > 1 + fixed.size() / 8) continue;
    return open == 0 ? fmt::format("{}{}", name.substr(0, cut), fixed)
                     : fmt::format("{}{}", fixed, name.substr(cut));
  }
  return std::nullopt;
}

std::string likely_fix(std::string_view name) {
  if (const auto advice = look_up(misplaced_names, name)) return std::string{*advice};
  if (const auto meant = text::nearest(name, setting_names())) return fmt::format("did you mean {}?", *meant);
  for (const Setting& setting : all_settings()) {
    if (const auto meant = nearest_member(name, setting.name)) return fmt::format("did you mean {}?", *meant);
  }
  for (const std::string_view known : setting_names()) {
    const std::string upper = text::upper(name);
    if (upper.size() >= 3 && (known.ends_with(upper) || known.starts_with(upper) || upper.ends_with(known))) {
      return fmt::format("did you mean {}?", known);
    }
  }
  return "to make it an attribute of the machine, list it in STARTD_ATTRS";
}

macro::Diagnostic warning_for(const macro::Definition& definition, std::string_view name,
                              Configuration& configuration) {
  macro::Diagnostic warning{macro::Severity::warning, definition.position, {}, {}, definition.name.size()};
  const Setting* setting = find_setting(name);
  const macro::Definition* winner = configuration.definition(setting != nullptr ? setting->name : name);
  if (winner != nullptr && winner != &definition && configuration.was_read(*winner)) {
    warning.message = fmt::format("{} has no effect, since {} is set at {}", definition.name, winner->name,
                                  winner->position.file_and_line());
  } else if (const std::optional<std::string_view> why = why_unsupported(name)) {
    warning.message = fmt::format("HTCondor's setting {} has no effect in roost: {}", name, *why);
  } else if (setting != nullptr || text::starts_with_ignoring_case(name, resource_prefix)) {
    warning.message = fmt::format("{} has no effect with this prefix", definition.name);
    warning.fix = fmt::format("write {}", name);
  } else if (configuration.default_text(name)) {
    warning.message = fmt::format("{} is a built-in macro, and no other line refers to it", name);
  } else {
    warning.message =
        fmt::format("{} is not a setting, and no other line refers to it", backquoted(definition.name));
    warning.fix = likely_fix(name);
  }
  return warning;
}

/// `EXECUTE = $(LOCAL_DIR)/execute` must not become `/execute` unnoticed.
void warn_of_undefined(const macro::Definition& definition, Configuration& configuration) {
  const macro::SourceText& value = definition.value;
  macro::ReferenceScanner scanner{macro::without_comment(value.text())};
  while (const std::optional<macro::Reference> reference = scanner.next()) {
    const std::string_view name = reference->body;
    if (!reference->function.empty() || !macro::is_name(name)) continue;
    if (text::equal_ignoring_case(name, "DOLLAR") || configuration.find(name)) continue;
    if (configuration.warnings().size() >= max_warnings) return;
    std::vector<std::string_view> known = built_in_names();
    for (const macro::Definition& other : configuration.table()) known.push_back(other.name);
    const std::optional<std::string_view> meant = text::nearest(name, known);
    configuration.add_warning({macro::Severity::warning, value.position_at(value.offset_of(reference->whole)),
                               backquoted(name) + " is not defined, so this stands for nothing",
                               meant ? fmt::format("did you mean $({})?", *meant)
                                     : fmt::format("if that is meant, write $({}:)", name),
                               reference->whole.size()});
  }
}

}  // namespace

std::optional<std::string_view> why_unsupported(std::string_view name) {
  // NEGOTIATOR_PRE_JOB_RANC is a slip, though it begins as many of HTCondor's do.
  if (std::ranges::any_of(setting_names(), [&](std::string_view known) {
        return known.size() > 12 && text::edit_distance(name.substr(0, 100), known) <= 2;
      })) {
    return std::nullopt;
  }
  return look_up(foreign_settings, name);
}

bool is_lookalike(std::string_view name) {
  return text::starts_with_ignoring_case(name, "MACHINE_RESOURCE_INVENTORY_") ||
         std::ranges::any_of(lookalikes,
                             [&](std::string_view each) { return text::equal_ignoring_case(each, name); });
}

std::optional<std::string_view> nearest_lookalike(std::string_view name) {
  const auto* const found = std::ranges::find_if(
      lookalikes, [&](std::string_view each) { return text::edit_distance(name.substr(0, 100), each) <= 2; });
  return found == std::end(lookalikes) ? std::nullopt : std::optional{*found};
}

void warn_of_unused(Configuration& configuration) {
  for (const macro::Definition& definition : configuration.table()) {
    const std::string_view name = std::string_view{definition.name}.substr(definition.name.rfind('.') + 1);
    if (macro::is_generated(definition)) continue;
    if (configuration.was_read(definition)) {
      warn_of_undefined(definition, configuration);
      if (const auto fix = look_up(misnamed_resources, name)) {
        configuration.add_warning({macro::Severity::warning, definition.position,
                                   "this declares a resource of your own, which only request_" +
                                       std::string{name.substr(resource_prefix.size())} + " books",
                                   std::string{*fix}, definition.name.size()});
      }
      continue;
    }
    if (configuration.is_referred_to(definition.name) || configuration.is_referred_to(name)) continue;
    // One that steers the reading is not looked up if there is nothing more to read.
    const Setting* setting = find_setting(definition.name);
    if (setting != nullptr && setting->store == nullptr) continue;
    if (configuration.warnings().size() >= max_warnings) {
      configuration.add_warning(
          {macro::Severity::warning, definition.position, "too many warnings: the check stops here"});
      return;
    }
    configuration.add_warning(warning_for(definition, name, configuration));
  }
}

}  // namespace roost::config
